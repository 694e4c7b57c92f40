"""A session as the searches that it is made of. A search ends at a page that the visitor needed."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from wsdm_adapt.goal.feedback import (
    FeedbackEvent,
    FeedbackItem,
    GoalMark,
    Grade,
    Rating,
    SiteSearch,
    standing,
)

# A view of a page, or of the site's search results.
Step = int | SiteSearch
Trail = list[Step]


class PageRoles(NamedTuple):
    """What the owner's URL patterns say about a page."""

    is_goal: Callable[[int], bool] = lambda page: False
    is_search: Callable[[int], bool] = lambda page: False


# For an owner who has given no patterns.
NO_ROLES = PageRoles()


class GoalSearch(NamedTuple):
    """The steps that led to a goal page, and that page."""

    # Without the goal, which supplies only labels.
    trail: Trail
    goal: int


class SessionSteps(NamedTuple):
    """A session's page views and site searches in order, with its goals and feedback."""

    steps: Trail
    # The places in `steps` of the goal pages that are known.
    goals: frozenset[int]
    # Each with the place of the last step before it.
    feedback_items: list[tuple[int, FeedbackItem]]
    # The pages that were reached by a link of ours.
    offered: frozenset[int] = frozenset()

    @classmethod
    def of(
        cls,
        pages: Sequence[int],
        times: Sequence[int],
        events: Sequence[FeedbackEvent],
        roles: PageRoles,
    ) -> "SessionSteps":
        """Merge a session's views and feedback by time, and find its known goals.

        `pages` may hold reloads, and -1 for none. Those beyond `times` follow every event.
        """
        timeline: list[int | FeedbackItem] = list(pages)
        for event in reversed(standing(events)):
            timeline.insert(bisect_right(times, event.time), event.item)
        steps: Trail = []
        feedback_items: list[tuple[int, FeedbackItem]] = []
        for entry in timeline:
            if not isinstance(entry, int | SiteSearch):
                feedback_items.append((len(steps) - 1, entry))
                continue
            counts = isinstance(entry, SiteSearch) or (entry >= 0 and not roles.is_search(entry))
            is_reload = bool(steps) and steps[-1] == entry
            if counts and not is_reload:
                steps.append(entry)
        goals = {steps.index(page) for page in set(pages_in(steps)) if roles.is_goal(page)}
        for place, item in feedback_items:
            if isinstance(item, GoalMark) or (
                isinstance(item, Rating) and item.grade == Grade.FULLY_ANSWERED
            ):
                views = [at for at, step in enumerate(steps) if step == item.page]
                # The page's latest view before the feedback, or else its first one after.
                goals.update([at for at in views if at <= place][-1:] or views[:1])
        return cls(steps, frozenset(goals), feedback_items)

    def ending_at_last_page(self) -> "SessionSteps":
        """Return the session with its last page as the only goal."""
        last = pages_in(self.steps)[-1:]
        return self._replace(goals=frozenset(map(self.steps.index, last)))

    def trails(self) -> Iterator[Trail]:
        """Yield the search so far after each step. One list is reused, so copy it to keep it."""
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
        """Return the steps of the search that is going on."""
        trails = list(self.trails())
        return trails[-1] if trails else []

    def searches(self) -> Iterator[GoalSearch]:
        """Yield the searches that ended at a goal and did not begin there."""
        for place, trail in enumerate(self.trails()):
            goal = trail[-1]
            if place in self.goals and isinstance(goal, int) and trail[0] != goal:
                yield GoalSearch(trail[: trail.index(goal)], goal)

    def feedback_with_trails(self) -> Iterator[tuple[Trail, FeedbackItem]]:
        """Yield each piece of feedback with the search as it stood then."""
        for place, trail in enumerate(self.trails() if self.feedback_items else ()):
            yield from ((list(trail), item) for at, item in self.feedback_items if at == place)


def pages_in(trail: Sequence[Step]) -> list[int]:
    """Return a trail's page views, without its site searches."""
    return [step for step in trail if isinstance(step, int)]


def _identity(step: Step) -> object:
    """Return what makes two steps the same. A search's results may change under one query."""
    return step if isinstance(step, int) else sorted(step.query)
