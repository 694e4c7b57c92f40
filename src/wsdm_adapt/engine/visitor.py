"""What a policy is asked about, and what it answers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from wsdm_adapt.model import Model, Page


@dataclass(slots=True)
class Visitor:
    """One page view, as a policy is told of it."""

    # None for a throwaway session, whose writes do not last.
    session: int | None
    # Nodes in the order viewed, revisits included, ending with those of `page`.
    views: Sequence[int]
    page: Page
    # The Referer's page.
    source: Page | None = None
    # The session's first page, when its cookie has just come back for the first time.
    first: Page | None = None
    # How many links are wanted.
    limit: int = 5
    # The class that the host has assigned to the session.
    audience: str | None = None
    # The first nodes of the pages that the visitor does not want to be offered.
    dismissed: Collection[int] = ()

    @classmethod
    def after(cls, model: Model, trail: Sequence[Page], limit: int) -> Self:
        """Return a throwaway visitor who has clicked through these pages."""
        source = trail[-2] if len(trail) > 1 else None
        return cls(None, model.nodes_along(trail), trail[-1], source, None, limit)


@dataclass(slots=True)
class Suggestion:
    """A page that a policy offers."""

    node: int
    score: float
    reason: str
    emphasis: bool = False
