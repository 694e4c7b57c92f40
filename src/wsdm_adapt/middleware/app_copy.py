"""A short-lived fork of a worker that serves one request at a time, in which to call the app.

There our request neither meets a visitor's nor holds one up. A fork shares its parent's open
connections and lacks its threads, so it is made only of an app that has none between requests.
"""

import gc
import os
import signal
import socket
import stat
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NamedTuple, NoReturn

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl.apps import AppRequest
from wsdm_adapt.ingest.fetch import Fetched
from wsdm_adapt.memory import be_killed_first
from wsdm_adapt.middleware.app_calls import wait_for_app
from wsdm_adapt.worker.scheduler import JobContext

_DESCRIPTORS = Path("/proc/self/fd")
_LAST_STANDARD_STREAM = 2
_NICENESS = 10


class _Descriptor(NamedTuple):
    number: int
    status: os.stat_result
    path: str

    @property
    def access(self) -> int:
        """Return os.O_RDONLY, os.O_WRONLY or os.O_RDWR."""
        import fcntl

        return fcntl.fcntl(self.number, fcntl.F_GETFL) & os.O_ACCMODE


def can_copy(own_paths: tuple[str, ...], own_sockets: Collection[int]) -> bool:
    """Return whether the app holds no connection, database file or thread that a fork would break.

    `own_paths` are how the paths of our own files begin.
    """
    if sys.platform != "linux" or not _DESCRIPTORS.is_dir():
        return False
    # Our own threads are listed, as dummies, once they have logged something.
    threads = (each for each in threading.enumerate() if each is not threading.main_thread())
    if not all(isinstance(each, threading._DummyThread) for each in threads):
        return False
    listening, connected = set(), set()
    for each in _descriptors():
        with suppress(OSError):  # It has been closed since, or is a socket with no peer.
            if stat.S_ISREG(each.status.st_mode) and each.status.st_nlink:
                if each.access == os.O_RDWR and not each.path.startswith(own_paths):
                    return False
            elif each.number not in own_sockets and _is_stream(each):
                with _borrowed(each.number) as view:
                    name = view.getsockname()
                    end = name[1] if isinstance(name, tuple) else name
                    if view.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                        listening.add(end)
                    # The pairs by which a server's processes talk have no name at either end.
                    elif view.getpeername() or end:
                        connected.add(end)
    # A visitor's connection has the port that the server listens on.
    return connected <= listening


@contextmanager
def _borrowed(number: int) -> Iterator[socket.socket]:
    # Without that flag, a default timeout would make the server's own socket non-blocking.
    view = socket.socket(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK, proto=0, fileno=number)
    try:
        yield view
    finally:
        view.detach()


def _is_stream(descriptor: _Descriptor) -> bool:
    """Return whether it is a socket for connections. One for datagrams can be shared."""
    if not stat.S_ISSOCK(descriptor.status.st_mode):
        return False
    with _borrowed(descriptor.number) as view:
        return view.getsockopt(socket.SOL_SOCKET, socket.SO_TYPE) == socket.SOCK_STREAM


def _descriptors() -> Iterator[_Descriptor]:
    for link in [*_DESCRIPTORS.iterdir()]:
        number = int(link.name)
        try:
            found = _Descriptor(number, os.fstat(number), str(link.readlink()))
        except OSError:
            continue
        if number > _LAST_STANDARD_STREAM:
            yield found


class AppCopy:
    """The fork, which is to be made while no visitor is in the app. `call` runs only there."""

    def __init__(self, call: Callable[[AppRequest], Fetched], own_paths: tuple[str, ...]) -> None:
        self._pipe, theirs = Pipe()
        # Or the fork would write again what is still in the buffer.
        with suppress(AttributeError, OSError, ValueError):
            sys.stdout.flush()
        self._process = os.fork()
        if self._process == 0:
            _serve(theirs, call, own_paths)
        theirs.close()

    def get(self, request: AppRequest, context: JobContext) -> Fetched | AdaptError:
        """Return the app's answer or failure. After an exception, the copy is of no more use."""
        try:
            self._pipe.send(request)
            wait_for_app(self._pipe.poll, context, request.seconds)
            outcome: Fetched | AdaptError = self._pipe.recv()
        except (EOFError, OSError):
            raise AdaptError("the app ended its process") from None
        return outcome

    def close(self) -> None:
        self._pipe.close()
        # A host that ignores SIGCHLD has its children reaped for it.
        with suppress(ChildProcessError):
            if os.waitpid(self._process, os.WNOHANG) == (0, 0):
                os.kill(self._process, signal.SIGKILL)
                os.waitpid(self._process, 0)


def _serve(
    pipe: Connection, call: Callable[[AppRequest], Fetched], own_paths: tuple[str, ...]
) -> NoReturn:
    try:
        be_killed_first()
        # Collecting the parent's objects would copy their memory, and run their finalizers twice.
        gc.freeze()
        _let_go(pipe.fileno(), own_paths)
        while True:
            request: AppRequest = pipe.recv()
            # This ends a page that hangs, even if the parent has been killed.
            signal.alarm(int(request.seconds) + 1)
            try:
                outcome: Fetched | AdaptError = call(request)
            except Exception as error:
                is_plain = isinstance(error, AdaptError)
                outcome = AdaptError(str(error) if is_plain else f"the app raised {error!r}")
            signal.alarm(0)
            pipe.send(outcome)
    finally:
        # The parent's exit handlers are not to run here.
        os._exit(0)


def _let_go(kept: int, own_paths: tuple[str, ...]) -> None:
    """Give up the server's signals and sockets and our locks. Log files stay shared."""
    signal.set_wakeup_fd(-1)
    for number in signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGALRM:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    inherited, nothing = list(_descriptors()), os.open(os.devnull, os.O_RDWR)
    for each in inherited:
        # The numbers stay taken, or an old object would reach whatever is opened next.
        with suppress(OSError):
            if each.path.startswith(own_paths) or (each.number != kept and _is_stream(each)):
                os.dup2(nothing, each.number)
            elif stat.S_ISREG(each.status.st_mode) and each.access == os.O_RDONLY:
                # Both processes would otherwise move one position in the file.
                own = os.open(f"{_DESCRIPTORS}/{each.number}", os.O_RDONLY)
                os.lseek(own, os.lseek(each.number, 0, os.SEEK_CUR), os.SEEK_SET)
                os.dup2(own, each.number)
                os.close(own)
    os.nice(_NICENESS)
