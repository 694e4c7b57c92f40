"""What visitors tell a site beyond their views.

A page is its first node, or -1 if it is outside the sitemap. Words are stems that some page of
the site has, as `Lexicon.stems_in` gives them: what a visitor typed is never kept.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

Stems = Sequence[str]


class Grade(IntEnum):
    """How well a suggestion fitted, from worst to best."""

    IRRELEVANT = 0
    REMOTE = 1
    INTERESTING = 2
    SOMEWHAT = 3
    FULLY_ANSWERED = 4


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
