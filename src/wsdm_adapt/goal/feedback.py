"""What visitors tell a site beyond their views.

A page is its first node, or -1 if it is outside the sitemap. Words are stems that some page of
the site has, as `Lexicon.stems_in` gives them: what a visitor typed is never kept.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

Stems = Sequence[str]


class Grade(IntEnum):
    IRRELEVANT = 0
    REMOTE = 1
    INTERESTING = 2
    SOMEWHAT = 3
    FULLY_ANSWERED = 4


class GoalMark(NamedTuple):
    """The page was what the visitor needed."""

    page: int


class WordChoice(NamedTuple):
    shown: Stems
    picked: Stems


class Rating(NamedTuple):
    """Of a suggestion, and so of the words that were searched for to find it."""

    page: int
    grade: Grade
    query: Stems


class Preference(NamedTuple):
    better: int
    worse: int


class Result(NamedTuple):
    page: int
    title: Stems
    snippet: Stems = ()


class SiteSearch(NamedTuple):
    """One view of the site's search page. The later views tell which results were chosen."""

    query: Stems
    results: Sequence[Result]
    # Its other links to pages, each with its anchor as the title.
    others: Sequence[Result] = ()


Remark = GoalMark | WordChoice | Rating | Preference | SiteSearch


class Event(NamedTuple):
    session: int
    time: int  # microseconds, as for views
    remark: Remark


# By session, oldest first.
Feedback = Mapping[int, Sequence[Event]]
