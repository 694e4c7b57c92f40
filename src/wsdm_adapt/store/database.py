"""One connection to the store, for one thread at a time.

sqlite3 lets go of the interpreter lock at every row, and while requests keep a worker busy it
takes 5 ms to win it back. `insert_rows`, `rows` and `integer_columns` move many rows in one step.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import Any, Self

import numpy as np

from wsdm_adapt.arrays import Ints
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store.files import StoreFile

Row = Sequence[Any]

_ROWS_PER_STATEMENT = 1024


class DamagedStoreError(StoreError):
    """The file is not a sound database, so trying again cannot help."""

    def __init__(self, file: StoreFile, cause: Exception) -> None:
        super().__init__(f"{file.path}: the store is damaged ({cause}).")
        self.file = file


class Database:
    def __init__(self, connection: sqlite3.Connection, file: StoreFile) -> None:
        self.connection = connection
        self.file = file

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
        if isinstance(error, sqlite3.DatabaseError):
            raise self.explain(error) from error

    def close(self) -> None:
        # The last connection to close runs a checkpoint, which belongs under the lock.
        # If another process holds that, this connection is not the last.
        if self.file.identity:
            with suppress(StoreError), self.file.locked(wait=False):
                self.connection.close()
        self.connection.close()

    def explain(self, error: sqlite3.DatabaseError) -> StoreError:
        """The error to raise for one of SQLite's, such as a cursor raises part-way."""
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return DamagedStoreError(self.file, error)
        return StoreError(f"{self.file.path}: {error}.")

    def query(self, sql: str, parameters: Row = ()) -> sqlite3.Cursor:
        try:
            return self.connection.execute(sql, parameters)
        except sqlite3.DatabaseError as error:
            raise self.explain(error) from error

    def execute(self, sql: str, parameters: Row = ()) -> sqlite3.Cursor:
        """A write, inside `transaction()`."""
        assert self.connection.in_transaction
        return self.query(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Row]) -> None:
        assert self.connection.in_transaction
        self.connection.executemany(sql, rows)

    def insert_rows(self, table: str, rows: Iterable[Row], on_conflict: str = "") -> None:
        """`table` names its columns too: "views (session, time)"."""
        remaining = iter(rows)
        while batch := list(islice(remaining, _ROWS_PER_STATEMENT)):
            row = f"({','.join('?' * len(batch[0]))})"
            # Sizes are powers of two, so that few statements have to be compiled and kept.
            while batch:
                size = 1 << (len(batch).bit_length() - 1)
                sql = f"INSERT INTO {table} VALUES {','.join([row] * size)} {on_conflict}"
                self.execute(sql, list(chain.from_iterable(batch[:size])))
                del batch[:size]

    def value(self, sql: str, parameters: Row = ()) -> Any:
        """The first column of the first row, or None."""
        row = self.query(sql, parameters).fetchone()
        return row[0] if row else None

    def rows(self, columns: str, source: str, parameters: Row = ()) -> list[Any]:
        """`SELECT columns FROM source` in any order, for integers and text."""
        sql = f"SELECT json_group_array(json_array({columns})) FROM {source}"
        rows: list[Any] = json.loads(self.value(sql, parameters))
        return rows

    def integer_columns(self, columns: list[str], source: str, parameters: Row = ()) -> list[Ints]:
        """`SELECT columns FROM source`, an array a column, in any order. None may hold NULL."""
        joined = ", ".join(f"group_concat({column})" for column in columns)
        texts = self.query(f"SELECT {joined} FROM {source}", parameters).fetchone()
        return [np.fromstring(text or "", np.int64, sep=",") for text in texts]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of these writes or none. A nested one joins the outer."""
        if self.file.is_locked and self.connection.in_transaction:
            yield
            return
        with self.file.locked():
            if self.file.was_replaced():
                raise StoreError(f"{self.file.path}: the store was deleted or replaced.")
            with self.atomic():
                yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        """These queries see one state of the store."""
        if self.connection.in_transaction:
            yield
            return
        with self.atomic("BEGIN"):
            yield

    @contextmanager
    def atomic(self, begin: str = "BEGIN IMMEDIATE") -> Iterator[None]:
        """SQLite's transaction alone, without the file's lock."""
        self.query(begin)
        try:
            yield
            self.connection.commit()
        except sqlite3.DatabaseError as error:
            raise self.explain(error) from error
        finally:
            with suppress(sqlite3.DatabaseError):
                self.connection.rollback()
