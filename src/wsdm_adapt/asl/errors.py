"""What can go wrong in a policy, and where."""

from collections.abc import Iterable
from difflib import get_close_matches

from wsdm_adapt.asl.syntax import Position
from wsdm_adapt.errors import AdaptError


class PolicyError(AdaptError):
    """An error in a policy, with its position if that is known."""

    def __init__(self, cause: str, at: Position | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.at = at

    def __str__(self) -> str:
        return f"{self.at}: {self.cause}" if self.at else self.cause


class LoadError(PolicyError):
    """Raised for a policy that is rejected before any of it runs."""


class RunError(PolicyError):
    """Raised when a firing cannot go on.

    Natives raise it with no position; the evaluator adds one.
    """

    def located(self, at: Position) -> "RunError":
        """Give the error this position unless it has one, and return it."""
        self.at = self.at or at
        return self


def nearest(word: str, known: Iterable[str]) -> str:
    """Return a closing hint for an error message, or nothing if no known name is close."""
    by_lower_case = {name.lower(): name for name in sorted(known)}
    close = get_close_matches(word.lower()[:80], by_lower_case, n=1, cutoff=0.7)
    return f"; did you mean `{by_lower_case[close[0]]}`?" if close else ""
