"""A limit on the work of planning, since a short policy can stand for an enormous formula."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from wsdm_adapt.asl.syntax import Position

# In terms made and rules traced. The bundled policies need a few thousand.
_PER_PLAN = 60_000
_PER_POLICY = 600_000

_left: ContextVar[list[int] | None] = ContextVar("effort left", default=None)


class Unplannable(Exception):
    """No plan is known for this. The reason is written for the policy's author."""

    def __init__(self, reason: str, at: Position | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.at = at


class Effort:
    """What is left for one policy."""

    def __init__(self) -> None:
        self._left = _PER_POLICY

    @contextmanager
    def for_one_plan(self) -> Iterator[None]:
        granted = min(_PER_PLAN, self._left)
        token = _left.set(left := [granted])
        try:
            yield
        except RecursionError:
            raise Unplannable("it is nested too deeply") from None
        finally:
            _left.reset(token)
            self._left -= granted - left[0]


def spend() -> None:
    if left := _left.get():
        if left[0] <= 0:
            raise Unplannable("it is too long to plan")
        left[0] -= 1
