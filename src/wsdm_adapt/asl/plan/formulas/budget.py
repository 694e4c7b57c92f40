"""Refusing to plan, and a limit on the work: a short policy can stand for an enormous formula."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from wsdm_adapt.asl.syntax import Position

# In terms made and rules traced. The bundled policies need a few thousand.
_PER_PLAN = 60_000
_PER_POLICY = 600_000

# Terms are made everywhere, so the count is not passed along. It is None outside of planning.
_left: ContextVar[int | None] = ContextVar("effort left", default=None)

# Reasons that several stages may be the first to meet.
PAIRS_OF_SESSIONS = "it compares sessions with each other"
SET_FOR_EACH_MEMBER = "it needs a set that is made anew for each member of an outer loop"
ORDER_OF_TRAILS = "it depends on the order of a trail that differs for each member of an outer loop"


class Unplannable(Exception):
    """Raised when no plan is known for a piece. The reason is written for the policy's author."""

    def __init__(self, reason: str, at: Position | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.at = at


class PlanningBudget:
    """The work that one policy's plans may still take."""

    def __init__(self) -> None:
        self._left = _PER_POLICY

    @contextmanager
    def for_one_plan(self) -> Iterator[None]:
        """Grant the block one plan's share of the budget, and charge what it uses."""
        granted = min(_PER_PLAN, self._left)
        token = _left.set(granted)
        try:
            yield
        except RecursionError:
            raise Unplannable("it is nested too deeply") from None
        finally:
            self._left -= granted - (_left.get() or 0)
            _left.reset(token)


@contextmanager
def planning(at: Position) -> Iterator[None]:
    """Charge for one rule or expression, and give its place to a refusal that has none."""
    spend()
    try:
        yield
    except Unplannable as refusal:
        refusal.at = refusal.at or at
        raise


def spend() -> None:
    """Charge one unit of work, or raise Unplannable if none is left."""
    left = _left.get()
    if left == 0:
        raise Unplannable("it is too long to plan")
    if left:
        _left.set(left - 1)
