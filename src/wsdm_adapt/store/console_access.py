"""Who may use the console: the password's hash, who is signed in, and recent attempts."""

from typing import TYPE_CHECKING

from wsdm_adapt.store import settings
from wsdm_adapt.store.database import Database

if TYPE_CHECKING:
    import sqlite_utils

_PASSWORD = "console password"


def create_tables(schema: "sqlite_utils.Database") -> None:
    schema.table("console_logins").create({"digest": str, "expires": int}, pk="digest")
    schema.table("console_attempts").create({"queue": str, "time": int})


def password_hash(db: Database) -> str:
    """Return the password's hash, which is empty while there is no console."""
    return settings.get(db, _PASSWORD) or ""


def set_password_hash(db: Database, hashed: str) -> None:
    """Store the hash, sign everybody out, and reset all failed attempts."""
    with db.transaction():
        settings.put(db, _PASSWORD, hashed)
        db.execute("DELETE FROM console_logins")
        db.execute("DELETE FROM console_attempts")


def is_signed_in(db: Database, digest: str, now: int) -> bool:
    """Return whether a sign-in with this token's digest exists and has not expired."""
    sql = "SELECT 1 FROM console_logins WHERE digest = ? AND expires > ?"
    return bool(db.value(sql, [digest, now]))


def sign_in(db: Database, digest: str, now: int, expires: int) -> None:
    """Store a sign-in, and delete those that have expired."""
    with db.transaction():
        db.execute("DELETE FROM console_logins WHERE expires <= ?", [now])
        db.insert_rows("console_logins (digest, expires)", [(digest, expires)])


def sign_out(db: Database, digest: str) -> None:
    """Delete the sign-in with this token's digest."""
    with db.transaction():
        db.execute("DELETE FROM console_logins WHERE digest = ?", [digest])


def take_attempt(db: Database, queue: str, now: int, allowed: int, seconds: int) -> int:
    """Count an attempt and return 0, or else return the seconds until one is allowed."""
    # Attempts that lie further ahead than hosts' clocks differ were made while a clock was wrong.
    since, until = now - seconds, now + seconds

    def seconds_left() -> int:
        source = "console_attempts WHERE queue = ? AND time > ? AND time <= ?"
        recent = db.rows("time", source, [queue, since, until])
        return int(min(recent)[0]) - since if len(recent) >= allowed else 0

    # Looking first keeps a flood of refused attempts away from the lock that writers share.
    if left := seconds_left():
        return left
    with db.transaction():
        if left := seconds_left():
            return left
        db.execute("DELETE FROM console_attempts WHERE time <= ? OR time > ?", [since, until])
        db.insert_rows("console_attempts (queue, time)", [(queue, now)])
    return 0


def reset_attempts(db: Database, queue: str) -> None:
    """Delete the failed attempts that were counted under this name."""
    with db.transaction():
        db.execute("DELETE FROM console_attempts WHERE queue = ?", [queue])
