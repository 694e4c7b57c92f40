"""One connection to the store, for one thread at a time.

Each query is written once, in the SQL that SQLite and PostgreSQL share, with `?` for a parameter
and `IN ?` for a list. Writers take turns, so whatever numbers a transaction hands out become
visible in order, and a reader that has seen one has missed no lower one.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain, islice
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.errors import StoreError

Row = Sequence[Any]

LEASE_SECONDS = 10
# How the name of a setting begins if it is a lease.
LEASE_PREFIX = "lease: "
_ROWS_PER_STATEMENT = 1024


class Cursor(Protocol):
    """The part of a DB-API cursor that both drivers have and we use."""

    @property
    def rowcount(self) -> int: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...
    def __iter__(self) -> Iterator[Any]: ...


class Lease(Protocol):
    """The right to a job that one process does for all."""

    def renew(self) -> bool:
        """Extend the lease, and return whether it is still this holder's."""

    def release(self) -> None: ...


class Database(ABC):
    """A connection to a store, with what SQLite and PostgreSQL have in common."""

    driver_error: ClassVar[type[Exception]]
    _begin_writing: str
    _begin_reading: str
    # An aggregate that joins `{}` with commas.
    _JOINED: ClassVar[str]

    def __init__(self, name: str) -> None:
        # For messages, so without any password.
        self.name = name
        # False for the empty stand-in of a file that is missing and was not to be made.
        self.exists = True
        # The recorded owner that this connection last found to be its own site.
        self.accepted_owner: str | None = None
        self._is_writing = self._is_reading = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
        if isinstance(error, self.driver_error):
            raise self.explain(error) from error

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn the driver's errors into StoreError. A cursor can raise them at any row."""
        try:
            yield
        except self.driver_error as error:
            raise self.explain(error) from error

    # Reading

    def query(self, sql: str, parameters: Row = ()) -> Cursor:
        with self.explaining():
            return self._run(sql, parameters)

    def value(self, sql: str, parameters: Row = ()) -> Any:
        """Return the first column of the first row, or None."""
        row = self.query(sql, parameters).fetchone()
        return row[0] if row else None

    def rows(self, columns: str, source: str, parameters: Row = ()) -> list[Any]:
        """Return all of `SELECT columns FROM source`, for integers and text, in any order."""
        return self.query(f"SELECT {columns} FROM {source}", parameters).fetchall()

    def integer_columns(self, columns: list[str], source: str, parameters: Row = ()) -> list[Ints]:
        """Return `SELECT columns FROM source` as an array for each column. None may be NULL."""
        joined = ", ".join(map(self._JOINED.format, columns))
        texts = self.query(f"SELECT {joined} FROM {source}", parameters).fetchone()
        return [np.fromstring(text or "", np.int64, sep=",") for text in texts]

    def stream(self, sql: str) -> Generator[Row, None, None]:
        """Yield the rows of a result that may not fit in memory."""
        with self.reading():
            yield from self._stream(sql)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Let the enclosed queries see one state of the store."""
        if self._is_reading or self._is_writing:
            yield
            return
        self._is_reading = True
        try:
            with self._atomic(self._begin_reading):
                yield
        finally:
            self._is_reading = False

    # Writing

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit all of the enclosed writes or none. A nested transaction joins the outer."""
        assert not self._is_reading
        if self._is_writing:
            yield
            return
        self._is_writing = True
        try:
            with self._turn_to_write(), self._atomic(self._begin_writing):
                yield
        finally:
            self._is_writing = False

    def execute(self, sql: str, parameters: Row = ()) -> Cursor:
        assert self._is_writing
        return self.query(sql, parameters)

    def insert_rows(self, table: str, rows: Iterable[Row], on_conflict: str = "") -> None:
        """Insert the rows. `table` names its columns too, as in "views (session, time)"."""
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_PER_STATEMENT)):
            row = f"({','.join('?' * len(batch[0]))})"
            # Sizes are powers of two, so that few statements have to be compiled and kept.
            while batch:
                size = 1 << (len(batch).bit_length() - 1)
                sql = f"INSERT INTO {table} VALUES {','.join([row] * size)} {on_conflict}"
                self.execute(sql, list(chain.from_iterable(batch[:size])))
                del batch[:size]

    @contextmanager
    def _atomic(self, begin: str) -> Iterator[None]:
        try:
            self.query(begin)
            with self.explaining():
                yield
            self.query("COMMIT")
        except BaseException:
            with suppress(StoreError):
                self.query("ROLLBACK")
            raise

    # What each kind does its own way

    @abstractmethod
    def explain(self, error: Exception) -> StoreError: ...

    @abstractmethod
    def try_lease(self, name: str, seconds: float = LEASE_SECONDS) -> Lease | None:
        """Return the lease, or None if another has it.

        It ends when it is released. If its holder dies, it ends within `seconds`, so a holder that
        needs longer must renew it.
        """

    @abstractmethod
    def tables(self) -> dict[str, list[str]]:
        """Return each table's columns."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def after_fork(self) -> None:
        """Let go of a connection that a fork has copied, without disturbing its owner."""

    @abstractmethod
    def scrub(self) -> None:
        """Remove the copies of deleted rows that are in our reach, after the commit."""

    @abstractmethod
    def continue_numbering(self) -> None:
        """Make new rows get higher numbers than those that were written with theirs."""

    @abstractmethod
    def _run(self, sql: str, parameters: Row) -> Cursor: ...

    @abstractmethod
    def _stream(self, sql: str) -> Iterator[Row]: ...

    @abstractmethod
    def _turn_to_write(self) -> AbstractContextManager[None]: ...

    def expect_bulk_writes(self) -> None:  # noqa: B027
        """Let this connection take more memory than a worker's should."""

    def is_gone(self) -> bool:
        """Return whether this connection leads to a store that is no longer in its place."""
        return False

    def socket(self) -> int | None:
        """Return the file descriptor of the connection to a server, if there is one."""
        return None

    def warnings(self) -> list[str]:
        """Return what the owner should know about where the store is."""
        return []
