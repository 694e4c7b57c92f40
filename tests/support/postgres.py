"""A throwaway PostgreSQL server on loopback."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.support.servers import find_program
from tests.support.sites import eventually


class Postgres:
    def __init__(self, durable=False):
        self._durable = durable
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = debian[-1] if debian else shutil.which("initdb")
        if not initdb:
            pytest.skip("PostgreSQL's server programs are not installed")
        self._programs = Path(initdb).parent
        self._folder = Path(tempfile.mkdtemp(prefix="wsdm-adapt-postgres-"))
        # The server refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self._folder, self.user)
        self._names = (f"site{number}" for number in itertools.count())
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run("initdb", "--no-sync", "--auth=trust", "--username=owner", "--encoding=UTF8")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self._folder, check=True, capture_output=True)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={self._durable}"
        self._run("pg_ctl", "start", "--wait", "-l", self._folder / "log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", "-m", mode)

    def url(self, database):
        return f"postgresql://owner:hunter2@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = next(self._names)
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def __enter__(self):
        # The server outlives its starter, so a shell clears up at the end of its input, which
        # also comes if this process crashes.
        script = 'read -r _; "$0" stop --silent -m immediate -D "$1/data"; rm -r "$1"'
        self._cleaner = subprocess.Popen(
            ["sh", "-c", script, self._programs / "pg_ctl", self._folder],
            user=self.user,
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.start()
        return self

    def __exit__(self, *error):
        self._cleaner.communicate(b"\n")


@contextmanager
def pgbouncer(server, pool_size):
    """Yields the port of a PgBouncer in transaction mode, in front of the server."""
    program = find_program("pgbouncer")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="wsdm-adapt-pgbouncer-") as folder:
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=owner\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {pool_size}\n"
            # Consecutive transactions of one client then get different connections.
            "server_round_robin = 1\nquery_wait_timeout = 20\n"
        )
        Path(folder).chmod(0o755)
        with subprocess.Popen([program, "-q", settings], user=server.user) as process:
            try:
                eventually(lambda: _is_listening(port))
                yield port
            finally:
                process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
