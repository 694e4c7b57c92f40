"""Runs the site on the loopback interface, with a store that lasts only as long as it does."""

import json
import os
import socket
import tempfile
import threading
import time
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from flask import Flask
from werkzeug.serving import WSGIRequestHandler, make_server

from wsdm_adapt.config import Config
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.sitemap import read_sitemap
from wsdm_adapt.model import Model
from wsdm_adapt.worker.live import LiveEngine
from wsdm_adapt_demo.app import create_app
from wsdm_adapt_demo.chunks import CONTENT
from wsdm_adapt_demo.history import Trail
from wsdm_adapt_demo.seeding import seed_store

_LOOPBACK = "127.0.0.1"


class RunningSite(NamedTuple):
    origin: str
    app: Flask
    config: Config
    engine: LiveEngine


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


def designed_model() -> Model:
    """The site as its designer drew it, before any policy has changed it."""
    with _configured("") as config:
        return read_sitemap(config)


@contextmanager
def running_site(
    settings: str, history: Sequence[Trail], port: int = 0, clock: Callable[[], float] = time.time
) -> Iterator[RunningSite]:
    """`settings` is TOML to follow the [site] section. Port 0 is any free one."""
    with _listen(port) as listener, _configured(settings) as config:
        seed_store(config, history, clock())
        app = create_app(config, clock)
        with closing(app.extensions["wsdm_adapt"].engine) as engine:
            engine.sync()
            with _serving(app, listener) as origin:
                yield RunningSite(origin, app, config, engine)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise AdaptError(f"Cannot listen on port {port}: {cause}. Try another --port.") from None


@contextmanager
def _configured(settings: str) -> Iterator[Config]:
    with tempfile.TemporaryDirectory(prefix="wsdm-adapt-demo-") as folder:
        sitemap = json.dumps(str(CONTENT / "graph.xml"), ensure_ascii=False)
        path = Path(folder, "adapt.toml")
        text = f"[site]\nsitemap = {sitemap}\nrenders_pages = true\n\n{settings}"
        path.write_text(text, "utf-8")
        # Not `load_config`: the environment may name a real site's store.
        yield Config.model_validate(tomllib.loads(text), context={"path": path})


@contextmanager
def _serving(app: Flask, listener: socket.socket) -> Iterator[str]:
    port = listener.getsockname()[1]
    server = make_server(
        _LOOPBACK, port, app, threaded=True, request_handler=_QuietHandler, fd=listener.fileno()
    )
    thread = threading.Thread(target=server.serve_forever, args=[0.05], daemon=True)
    thread.start()
    try:
        yield f"http://{_LOOPBACK}:{port}"
    finally:
        server.shutdown()
        thread.join()
