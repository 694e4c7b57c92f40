"""`set_attributes`, which sends the owner's overrides to the store from any process.

The process may be a web worker, or a command that is about to exit and has no worker. So these
overrides have an outbox of their own, and a thread that lives only while that holds something.
"""

import atexit
import os
import threading
import time
from pathlib import Path

from wsdm_adapt.config import Config, ConfigSource, load_config
from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.model import split_address
from wsdm_adapt.native import new_lock, run_blocking
from wsdm_adapt.store import open_store, overrides
from wsdm_adapt.store.overrides import Override
from wsdm_adapt.text.attribute_values import encoded_overrides
from wsdm_adapt.text.page import MAX_URL
from wsdm_adapt.worker.entries import OverrideEntries
from wsdm_adapt.worker.outbox import Outbox
from wsdm_adapt.worker.spool import Spool

# How long a busy store may delay the process's exit.
_WAIT_SECONDS = 3
_TOPIC = "storing overrides"

# By process, since a fork copies no thread, and then by site.
_senders: dict[tuple[int, Path], "_OverrideSender"] = {}


def set_attributes(config: ConfigSource, url: str, /, **attributes: object) -> None:
    """Override attributes of the page at `url`, until each is taken back by giving None.

    It returns at once, and every worker has the change within seconds. Raises AdaptError for a
    bad name or value, and then changes nothing.
    """
    address = split_address(url) if isinstance(url, str) and url.isprintable() else None
    if address is None or len(url) > MAX_URL:
        raise AdaptError(f'set_attributes: {url!r:.200} is not a path such as "/shop/", or a URL.')
    try:
        values = encoded_overrides(attributes)
    except ValueError as error:
        raise AdaptError(f"set_attributes: {url}: {error}.") from None
    key = os.getpid(), config.path if isinstance(config, Config) else Path(config).absolute()
    sender = _senders.get(key) or _senders.setdefault(key, _OverrideSender(load_config(config)))
    page, now = "".join(address), overrides.now()
    sender.send([Override(page, name, value, now) for name, value in values.items()])


class _OverrideSender:
    """Stores one site's overrides, or spools them for a worker if the store does not answer."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._process = os.getpid()
        self._problems = ProblemLog()
        self._outbox = Outbox(Spool(config), self._problems, time.time)
        self._queue = self._outbox.add_queue(OverrideEntries())
        self._lock = new_lock()
        self._is_sending = False
        # Python waits for the thread, unless gevent has made it a greenlet.
        atexit.register(self._write)

    def send(self, entries: list[Override]) -> None:
        for entry in entries:
            while not self._queue.add(entry):
                self._write()
        with self._lock:
            was_sending, self._is_sending = self._is_sending, True
        if not was_sending:
            try:
                threading.Thread(target=run_blocking, args=[self._run], daemon=False).start()
            except RuntimeError:  # The process is exiting, or may have no more threads.
                self._run()

    def _run(self) -> None:
        while True:
            self._write()
            with self._lock:
                if not self._queue.entries:
                    self._is_sending = False
                    return

    def _write(self) -> None:
        if self._process != os.getpid() or self._outbox.is_empty:
            return
        try:
            with open_store(self._config, wait_seconds=_WAIT_SECONDS) as db:
                self._outbox.write(db)
                self._outbox.remove_receipt(db)
        except Exception as error:
            message = f"{error} Overrides are kept in a file, for a worker on this host to store."
            self._problems.problem(_TOPIC, message)
            self._outbox.spool()
        else:
            self._problems.solved(_TOPIC)
