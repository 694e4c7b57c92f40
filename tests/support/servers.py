"""Real servers, nginx and Chromium, on loopback ports."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import pytest
from werkzeug.datastructures import EnvironHeaders

from tests.support.clients import USER_AGENT, Browser
from tests.support.sites import eventually

HOST = "127.0.0.1"
# A busy machine can take this long to start three workers.
PATIENCE_SECONDS = 90
# Chromium without the windows around its pages, which take four times as long to open as a page.
HEADLESS_SHELL = "chromium-headless-shell"

_NGINX_CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    {http}
}}
"""


class Server:
    """A command that listens on `{port}`, run in `folder` for the length of a `with` block."""

    def __init__(self, folder, *command):
        self.folder = Path(folder)
        # Bound but not listening: the server may bind it too, and nobody else is given it.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind((HOST, 0))
        self.port = self._reservation.getsockname()[1]
        self.origin = f"http://{HOST}:{self.port}"
        self._command = [str(word).replace("{port}", str(self.port)) for word in command]
        self._lines = []
        self._groups = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        with self._reservation:
            self.kill()

    @property
    def log(self):
        """All that it has printed, over every start."""
        return "".join(self._lines)

    def start(self):
        self.process = subprocess.Popen(
            self._command,
            cwd=self.folder,
            env=os.environ
            | {
                "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
                "OPENBLAS_NUM_THREADS": "1",
                "PYTHONUNBUFFERED": "1",
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self._groups.append(self.process.pid)
        self._reader = threading.Thread(target=self._read, args=[self.process.stdout], daemon=True)
        self._reader.start()
        try:
            eventually(self._is_listening, PATIENCE_SECONDS)
        except BaseException as error:
            self.kill()
            error.add_note(self.log)
            raise

    def stop(self):
        """Asks it to stop, as a service manager does, and returns its exit status."""
        self.process.terminate()
        status = self.process.wait(PATIENCE_SECONDS)
        self.kill()
        return status

    def kill(self):
        """Ends it and everything that it started."""
        while self._groups:
            with suppress(ProcessLookupError):
                os.killpg(self._groups.pop(), signal.SIGKILL)
        self.process.wait()
        self._reader.join()

    def browser(self, headers=None):
        """A `Browser` whose requests go over a socket, a new one each time."""
        return Browser(self._forward, headers, host=f"{HOST}:{self.port}")

    def _read(self, output):
        with output:
            for line in output:
                self._lines.append(line)

    def _is_listening(self):
        assert self.process.poll() is None, f"{self._command[0]} ended at its start"
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def _forward(self, environ, start_response):
        url = quote(environ["PATH_INFO"], encoding="latin-1")
        if query := environ["QUERY_STRING"]:
            url += f"?{query}"
        connection = http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE_SECONDS)
        try:
            headers = dict(EnvironHeaders(environ))
            connection.request(environ["REQUEST_METHOD"], url, headers=headers)
            response = connection.getresponse()
            start_response(f"{response.status} {response.reason}", response.getheaders())
            # Raises if the body is shorter than its headers say.
            return [response.read()]
        finally:
            connection.close()


def gunicorn(folder, app, *options):
    address = f"--bind={HOST}:{{port}}"
    return Server(folder, "gunicorn", address, "--no-control-socket", *options, app)


def uvicorn(folder, app, *options):
    return Server(folder, "uvicorn", "--port={port}", "--no-access-log", *options, app)


def waitress(folder, app, *options):
    return Server(folder, "waitress-serve", f"--listen={HOST}:{{port}}", *options, app)


def nginx(folder, http):
    """`http` is the inside of that block, and has `listen {port}`."""
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / "nginx.conf"
    server = Server(folder, find_program("nginx"), "-p", folder, "-c", config, "-e", "stderr")
    config.write_text(_NGINX_CONFIG.format(http=http.replace("{port}", f"{HOST}:{server.port}")))
    return server


@contextmanager
def chromium(program=HEADLESS_SHELL):
    """Gives `new_tab(**context_options)`: a playwright page with a cookie jar of its own."""
    from playwright.sync_api import sync_playwright

    only_loopback = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}"
    program = find_program(program)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=program, args=[only_loopback, "--no-proxy-server", "--disable-gpu"]
        ) as browser,
    ):

        def new_tab(**options):
            # Under its own name, headless Chromium is a bot.
            tab = browser.new_page(user_agent=USER_AGENT, **options)
            tab.set_default_timeout(PATIENCE_SECONDS * 1000)
            return tab

        yield new_tab


# Not for the session: while playwright runs, its event loop makes `asyncio.run` fail.
@pytest.fixture(scope="module")
def new_tab():
    with chromium() as open_tab:
        yield open_tab


def find_program(program):
    """Its path. Without it the test skips, which in CI is a failure."""
    path = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    return path or pytest.skip(f"{program} is not installed")
