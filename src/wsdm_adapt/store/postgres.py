"""The store in a PostgreSQL database, for any number of hosts.

A pooler may hand our connection to the site after any transaction, so nothing outlasts one: every
setting is local, no statement is prepared, and a lease is a row rather than a session's lock.
"""

import itertools
import math
import re
import secrets
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import psycopg
from psycopg.adapt import Dumper
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import IntLoader

from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import schema
from wsdm_adapt.store.database import LEASE_PREFIX, LEASE_SECONDS, Cursor, Database, Lease, Row

# Our tables stand apart from the site's own, if it shares the database.
_SCHEMA = "wsdm_adapt"
_TYPES = {int: "bigint", float: "double precision", str: 'text COLLATE "C"', bytes: "bytea"}
# A peer that has vanished is given up after about half a minute, and its locks with it.
_CLIENT_DEFAULTS: dict[str, Any] = {
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
_SETTINGS = {
    "search_path": _SCHEMA,
    "application_name": "'wsdm-adapt'",
    "jit": "off",
    "tcp_keepalives_idle": 15,
    "tcp_keepalives_interval": 5,
    "tcp_keepalives_count": 3,
}
_WRITE_LOCK = f"{int.from_bytes(b'WSDM')}, {zlib.crc32(b'write') >> 1}"
# A lease's value is its holder's token, a space, and its expiry by the server's clock.
_SERVER_TIME = "extract(epoch FROM clock_timestamp())::float8"
_ROWS_PER_FETCH = 10_000
_ROWS_WORTH_COPY = 64


class PostgresDatabase(Database):
    """A connection to a store in a PostgreSQL database."""

    driver_error = psycopg.Error
    _JOINED = "string_agg(({})::text, ',')"

    def __init__(self, url: str, wait_seconds: float) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            # The driver's message would repeat the URL, password and all.
            example = "postgresql://user:password@host:5432/database"
            raise StoreError(f"The store's URL cannot be read. Its form is {example}.") from None
        port = f":{given['port']}" if "port" in given else ""
        super().__init__(f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}")
        options: dict[str, Any] = {"connect_timeout": min(math.ceil(wait_seconds), 10)}
        # A pooler keeps the encoding for each client, since it comes with the login.
        options |= _CLIENT_DEFAULTS | given | {"client_encoding": "UTF8"}
        local = _SETTINGS | {"lock_timeout": round(wait_seconds * 1000)}
        settings = "; ".join(f"SET LOCAL {name} = {value}" for name, value in local.items())
        self._begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; {settings}"
        self._begin_reading = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {settings}"
        # The lock is released only once the commit shows, so commits show in the order of turns.
        self._begin_writing = (
            f"{self._begin}; SET LOCAL synchronous_commit = off;"
            " SET LOCAL idle_in_transaction_session_timeout = '2min';"
            f" SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
        )
        try:
            self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        except psycopg.Error as error:
            raise self.explain(error) from None
        self._connection.adapters.register_dumper(bool, _BoolAsInteger)
        # The sum of integers is `numeric`.
        self._connection.adapters.register_loader("numeric", IntLoader)
        try:
            if schema.is_behind(self, self._format_version()):
                self._upgrade()
        except BaseException:
            self.close()
            raise

    def _format_version(self) -> int:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'format'"
        return int(self.value("SELECT version FROM format")) if self.value(sql, [_SCHEMA]) else 0

    def _upgrade(self) -> None:
        with self.transaction():
            # An administrator may have made the schema for a role that could not.
            if not self.value("SELECT 1 FROM pg_namespace WHERE nspname = ?", [_SCHEMA]):
                self.execute(f"CREATE SCHEMA {_SCHEMA}")
            version = schema.migrate(self, _Tables(self), self._format_version())
            self.execute("CREATE TABLE IF NOT EXISTS format AS SELECT 0 AS version")
            self.execute("CREATE SEQUENCE IF NOT EXISTS flushes")
            self.execute("UPDATE format SET version = ?", [version])

    def insert_rows(self, table: str, rows: Iterable[Row], on_conflict: str = "") -> None:
        remaining = iter(rows)
        first = list(itertools.islice(remaining, _ROWS_WORTH_COPY))
        if on_conflict or len(first) < _ROWS_WORTH_COPY:
            super().insert_rows(table, itertools.chain(first, remaining), on_conflict)
            return
        assert self._is_writing
        with self._connection.cursor().copy(f"COPY {table} FROM STDIN".encode()) as copy:
            for row in itertools.chain(first, remaining):
                copy.write_row(row)

    def explain(self, error: Exception) -> StoreError:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        return StoreError(f"{self.name}: {cause}.")

    def try_lease(self, name: str, seconds: float = LEASE_SECONDS) -> Lease | None:
        lease = _RowLease(self, LEASE_PREFIX + name, secrets.token_hex(8), seconds)
        is_taken = self.query(
            f"INSERT INTO settings (name, value) VALUES (?, ? || ' ' || ({_SERVER_TIME} + ?))"
            " ON CONFLICT (name) DO UPDATE SET value = excluded.value"
            f" WHERE split_part(settings.value, ' ', 2)::float8 <= {_SERVER_TIME}",
            [lease.name, lease.token, seconds],
        ).rowcount
        return lease if is_taken else None

    def tables(self) -> dict[str, list[str]]:
        source = "information_schema.columns WHERE table_schema = ? AND table_name != 'format'"
        columns = "table_name::text, array_agg(column_name::text ORDER BY ordinal_position)"
        return dict(self.rows(columns, f"{source} GROUP BY 1", [_SCHEMA]))

    def close(self) -> None:
        self._connection.close()

    def socket(self) -> int | None:
        try:
            return self._connection.fileno()
        except self.driver_error:  # It has been closed.
            return None

    def after_fork(self) -> None:
        """Do nothing, since psycopg ends a session only from the process that connected."""

    def scrub(self) -> None:
        """Do nothing, since dead rows go at the next vacuum and the WAL is the administrator's."""

    def continue_numbering(self) -> None:
        source = "information_schema.columns WHERE table_schema = ? AND is_identity = 'YES'"
        for table, column in self.rows("table_name, column_name", source, [_SCHEMA]):
            sequence = f"pg_get_serial_sequence('{table}', '{column}')"
            following = f'coalesce(max("{column}"), 0) + 1'
            # Random keys are always given, and may be too high for a sequence to follow.
            self.execute(
                f"SELECT setval({sequence}, least({following}, {2**62}), false) FROM {table}"
            )

    def _run(self, sql: str, parameters: Row) -> Cursor:
        if self._is_reading or self._is_writing:
            return self._send(sql, parameters)
        # Our settings need a transaction, so a statement outside any gets one of its own.
        try:
            self._send(self._begin)
            return self._send(sql, parameters)
        finally:
            # After an error, this rolls back.
            if not self._connection.closed:
                self._send("COMMIT")

    def _send(self, sql: str, parameters: Row = ()) -> Cursor:
        cursor = psycopg.RawCursor(self._connection)
        return cursor.execute(_numbered(sql) if parameters else sql.encode(), parameters or None)

    def _stream(self, sql: str) -> Iterator[Row]:
        with self._connection.cursor("stream") as cursor:
            cursor.itersize = _ROWS_PER_FETCH
            yield from cursor.execute(sql.encode())

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        yield
        # The commit did not wait for the disk, since every other writer would have waited with it.
        # This one does, which makes the log durable up to here. A sequence takes no lock.
        self.query(f"SELECT setval('{_SCHEMA}.flushes', 1)")


@lru_cache(maxsize=256)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql.replace("IN ?", "= ANY(?)")).encode()


class _BoolAsInteger(Dumper):
    def dump(self, obj: bool) -> bytes:
        return b"1" if obj else b"0"


class _RowLease(NamedTuple):
    db: PostgresDatabase
    name: str
    token: str
    seconds: float

    def renew(self) -> bool:
        sql = (
            f"UPDATE settings SET value = ? || ' ' || ({_SERVER_TIME} + ?)"
            " WHERE name = ? AND split_part(value, ' ', 1) = ?"
        )
        return self.db.query(sql, [self.token, self.seconds, self.name, self.token]).rowcount == 1

    def release(self) -> None:
        # If the server cannot be reached, the lease expires.
        with suppress(StoreError):
            sql = "DELETE FROM settings WHERE name = ? AND split_part(value, ' ', 1) = ?"
            self.db.query(sql, [self.name, self.token])


class _Tables(NamedTuple):
    """The part of sqlite-utils that migrations use, so that each is written once."""

    db: PostgresDatabase
    name: str = ""

    def table(self, name: str) -> "_Tables":
        return self._replace(name=name)

    def execute(self, sql: str) -> None:
        self.db.execute(sql)

    def create(self, columns: Mapping[str, type], pk: str | Sequence[str] = ()) -> None:
        parts = [
            f'"{column}" {_TYPES[kind]}'
            + (" GENERATED BY DEFAULT AS IDENTITY" if column == pk and kind is int else "")
            for column, kind in columns.items()
        ]
        if pk:
            parts.append(f"PRIMARY KEY ({pk if isinstance(pk, str) else ', '.join(pk)})")
        self.execute(f"CREATE TABLE {self.name} ({', '.join(parts)})")

    def create_index(self, columns: Sequence[str], unique: bool = False) -> None:
        kind = "UNIQUE INDEX" if unique else "INDEX"
        self.execute(f"CREATE {kind} ON {self.name} ({', '.join(columns)})")
