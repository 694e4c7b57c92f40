"""A session as the searches that it is made of. A search ends at a page that the visitor needed."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from wsdm_adapt.goal.feedback import Event, GoalMark, Grade, Rating, Remark, SiteSearch

# A view of a page, or of the site's search results.
Step = int | SiteSearch
Trail = list[Step]


class PageRoles(NamedTuple):
    """What the owner's URL patterns say about a page."""

    is_goal: Callable[[int], bool] = lambda page: False
    is_search: Callable[[int], bool] = lambda page: False


# For an owner who has given no patterns.
NO_ROLES = PageRoles()


class Search(NamedTuple):
    # Without the goal, which supplies only labels.
    trail: Trail
    goal: int


class Visit(NamedTuple):
    steps: Trail
    # The places in `steps` of the goal pages that are known.
    goals: frozenset[int]
    # Each with the place of the last step before it.
    remarks: list[tuple[int, Remark]]
    # The pages that were reached by a link of ours.
    offered: frozenset[int] = frozenset()

    @classmethod
    def of(
        cls, pages: Sequence[int], times: Sequence[int], events: Sequence[Event], roles: PageRoles
    ) -> "Visit":
        """`pages` may hold reloads, and -1 for none. Those beyond `times` follow every event."""
        timeline: list[int | Remark] = list(pages)
        for event in reversed(events):
            timeline.insert(bisect_right(times, event.time), event.remark)
        steps: Trail = []
        remarks: list[tuple[int, Remark]] = []
        for item in timeline:
            if not isinstance(item, int | SiteSearch):
                remarks.append((len(steps) - 1, item))
                continue
            counts = isinstance(item, SiteSearch) or (item >= 0 and not roles.is_search(item))
            is_reload = bool(steps) and steps[-1] == item
            if counts and not is_reload:
                steps.append(item)
        goals = {steps.index(page) for page in set(pages_in(steps)) if roles.is_goal(page)}
        for place, remark in remarks:
            if isinstance(remark, GoalMark) or (
                isinstance(remark, Rating) and remark.grade == Grade.FULLY_ANSWERED
            ):
                views = [at for at, step in enumerate(steps) if step == remark.page]
                # The page's latest view before the remark, or else its first one after.
                goals.update([at for at in views if at <= place][-1:] or views[:1])
        return cls(steps, frozenset(goals), remarks)

    def ending_at_last_page(self) -> "Visit":
        """For a session in which no goal is known."""
        last = pages_in(self.steps)[-1:]
        return self._replace(goals=frozenset(map(self.steps.index, last)))

    def trails(self) -> Iterator[Trail]:
        """After each step, the search so far. One list is reused, so copy what is to be kept."""
        trail: Trail = []
        for place, step in enumerate(self.steps):
            if place - 1 in self.goals:
                marks = [_identity(earlier) for earlier in trail]
                if _identity(step) in marks:
                    del trail[marks.index(_identity(step)) :]
                elif isinstance(step, SiteSearch):
                    trail.clear()
            trail.append(step)
            yield trail

    def current_trail(self) -> Trail:
        trails = list(self.trails())
        return trails[-1] if trails else []

    def searches(self) -> Iterator[Search]:
        """Those that ended at a goal, and did not begin there."""
        for place, trail in enumerate(self.trails()):
            goal = trail[-1]
            if place in self.goals and isinstance(goal, int) and trail[0] != goal:
                yield Search(trail[: trail.index(goal)], goal)

    def remarks_with_trails(self) -> Iterator[tuple[Trail, Remark]]:
        for place, trail in enumerate(self.trails() if self.remarks else ()):
            yield from ((list(trail), remark) for at, remark in self.remarks if at == place)


def pages_in(trail: Sequence[Step]) -> list[int]:
    return [step for step in trail if isinstance(step, int)]


def _identity(step: Step) -> object:
    """Results may change while the query stays the same."""
    return step if isinstance(step, int) else sorted(step.query)
