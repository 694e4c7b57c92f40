"""What visitors tell a site beyond their views.

A page is its first node, or -1 if it is outside the sitemap. Words are stems that some page of
the site has, as `Lexicon.stems_in` gives them: what a visitor typed is never kept.
"""

import zlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

Stems = Sequence[str]

# The `model` of a rated page that the visitor opened without any block having shown it.
NOT_SUGGESTED = "not suggested"
# How the `model` of a result on Suggest's page begins.
SUGGEST = "Suggest: "


class Grade(IntEnum):
    """How well a suggestion fitted, from worst to best."""

    IRRELEVANT = 0
    REMOTE = 1
    INTERESTING = 2
    SOMEWHAT = 3
    FULLY_ANSWERED = 4

    @property
    def label(self) -> str:
        """The grade's name in English, as visitors and owners see it."""
        return self.name.replace("_", " ").capitalize()


class GoalMark(NamedTuple):
    """The page was what the visitor needed."""

    page: int


class WordChoice(NamedTuple):
    """The words that a visitor was shown, and those that they said fitted."""

    shown: Stems
    picked: Stems


class Rating(NamedTuple):
    """A grade for a suggestion, and so for the words that were searched for to find it."""

    page: int
    grade: Grade
    query: Stems
    # What made the suggestion, as the report names it. Empty if that was not recorded.
    model: str = ""
    # For a page of another site, its `link_key`.
    link: int = 0


class PairwiseChoice(NamedTuple):
    """The visitor's choice between two pages."""

    better: int
    worse: int


class SearchResult(NamedTuple):
    """A page that the site's search listed, with the words that it was shown by."""

    page: int
    title: Stems
    snippet: Stems = ()


class SiteSearch(NamedTuple):
    """One view of the site's search page. The later views tell which results were chosen."""

    query: Stems
    results: Sequence[SearchResult]
    # Its other links to pages, each with its anchor as the title.
    others: Sequence[SearchResult] = ()


FeedbackItem = GoalMark | WordChoice | Rating | PairwiseChoice | SiteSearch


class FeedbackEvent(NamedTuple):
    """One piece of feedback, with its session and time."""

    session: int
    time: int  # microseconds, as for views
    item: FeedbackItem


# By session, oldest first.
FeedbackBySession = Mapping[int, Sequence[FeedbackEvent]]


def link_key(url: str) -> int:
    """Return a number above 0 that tells a session's links apart, and gives no URL away."""
    return zlib.crc32(url.encode(errors="replace")) + 1


def question_of(item: FeedbackItem) -> Hashable | None:
    """Return what is the same for all answers to one question, or None if that is not known."""
    match item:
        case GoalMark(page) if page >= 0:
            return "needed", page
        case Rating(page=page, link=link) if page >= 0 or link:
            return "rate", page, link
        case PairwiseChoice(better, worse) if min(better, worse) >= 0:
            return "compare", min(better, worse), max(better, worse)
        case WordChoice(shown):
            return "words", *sorted(shown)
    return None


def standing(events: Iterable[FeedbackEvent]) -> list[FeedbackEvent]:
    """Return a session's events, oldest first, without replaced ratings and comparisons.

    Marks and picked words all stay, since each may belong to another of the session's searches.
    """
    latest: dict[Hashable, FeedbackEvent] = {}
    for place, event in enumerate(sorted(events, key=lambda event: event.time)):
        key = question_of(event.item) if isinstance(event.item, Rating | PairwiseChoice) else None
        latest.pop(key, None)
        latest[key or place] = event
    return list(latest.values())
