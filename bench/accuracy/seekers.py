"""Simulated visitors who use the site's search and the controls, which no public data set has.

Each wants one page after another, and has that page's keywords in mind.
"""

import json
from pathlib import Path
from random import Random

import numpy as np

from wsdm_adapt import Engine
from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.config import load_config
from wsdm_adapt.goal.feedback import (
    FeedbackEvent,
    FeedbackItem,
    GoalMark,
    Grade,
    PairwiseChoice,
    Rating,
    SearchResult,
    SiteSearch,
    WordChoice,
)
from wsdm_adapt.goal.rankers.searches import NO_ROLES, SessionSteps
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.history.log import SessionBatch
from wsdm_adapt.store import open_store
from wsdm_adapt.store.imports import add_sessions
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt_demo.chunks import CONTENT
from wsdm_adapt_demo.seeding import seed_store

_FIRST_START = 1_700_000_000
_PATIENCE = 8
_RESULTS = 6
_WORDS_SHOWN = 12
_SECONDS_A_STEP = 10


class Seeker:
    """Carries out one session. Its times are microseconds from `start`."""

    def __init__(self, archive: Archive, random: Random, session: int = 0, start: int = 0) -> None:
        lexicon = lexicon_of(archive.corpus)
        assert lexicon
        self.pages: list[int] = []
        self.times: list[int] = []
        self.events: list[FeedbackEvent] = []
        self._archive, self._lexicon = archive, lexicon
        self._random, self._session, self._now = random, session, start
        written = np.flatnonzero(self._lexicon.keywords[:, 0] >= 0).tolist()
        uses_controls = random.random() < 0.7
        self._open(random.choice(written))
        for goal in random.sample(written, random.choice([1, 1, 2, 3])):
            if goal not in self.pages and self._seek(goal, uses_controls) and uses_controls:
                self._say(GoalMark(goal))
        if random.random() < 0.3 and (links := self._links()):
            self._open(random.choice(links))

    def visit(self) -> SessionSteps:
        return SessionSteps.of(self.pages, self.times, self.events, NO_ROLES)

    def _seek(self, goal: int, uses_controls: bool) -> bool:
        for _ in range(_PATIENCE):
            if self._random.random() < 0.25:
                self._search(goal)
            else:
                self._browse(goal)
            if self.pages[-1] == goal:
                return True
            if uses_controls and self._random.random() < 0.8:
                self._give_opinions(goal)
        return False

    def _browse(self, goal: int) -> None:
        here = self.pages[-1]
        links = [page for page in self._links() if page not in self.pages]
        if not links:
            return self._search(goal)
        self._open(max(links, key=lambda page: self._scent(page, goal)))
        if self.pages[-1] != goal and self._scent(self.pages[-1], goal) < self._scent(here, goal):
            self._open(here)
        return None

    def _search(self, goal: int) -> None:
        # One word of the need, and one from the page at hand.
        query = [self._random.choice(self._keywords(p)[:8] or [0]) for p in (goal, self.pages[-1])]
        found = self._found(query)
        titles = [self._title(page) for page in found]
        snippets = [self._stems(self._keywords(page)[:8]) for page in found]
        results = SiteSearch(self._stems(query), list(map(SearchResult, found, titles, snippets)))
        promising = sorted(found, key=lambda page: -self._scent(page, goal))
        for page in sorted(promising[:2], key=found.index):
            self._say(results)
            self._open(page)
            if page == goal:
                break

    def _give_opinions(self, goal: int) -> None:
        shown = self._keywords(self.pages[-1])[:_WORDS_SHOWN]
        picked = [term for term in shown if term in self._keywords(goal)]
        self._say(WordChoice(self._stems(shown), self._stems(picked)))
        query = (picked or shown)[:4]
        for page in [page for page in self._found(query) if page not in self.pages][:1]:
            grade = Grade.FULLY_ANSWERED if page == goal else Grade.REMOTE
            self._say(Rating(page, grade, self._stems(query)))
        if len(two := set(self.pages[-2:])) == 2:
            self._say(PairwiseChoice(*sorted(two, key=lambda page: -self._scent(page, goal))))

    def _scent(self, page: int, goal: int) -> float:
        vectors = self._archive.corpus.vectors
        return float(vectors[page] @ vectors[goal]) + self._random.gauss(0, 0.1)

    def _links(self) -> list[int]:
        model = self._archive.model
        targets = (model.page_of(link.target) for link in model.links_from(self.pages[-1]))
        return [page.node for page in targets if page]

    def _found(self, terms: list[int]) -> list[int]:
        pages, scores = self._lexicon.index.search(terms)
        return [int(page) for page in pages[np.argsort(-scores, kind="stable")[:_RESULTS]]]

    def _keywords(self, page: int) -> list[int]:
        return [term for term in self._lexicon.keywords[page].tolist() if term >= 0]

    def _title(self, page: int) -> list[str]:
        return self._lexicon.stems_in(self._archive.model.titles[page])

    def _stems(self, terms: list[int]) -> list[str]:
        return [self._lexicon.terms[term] for term in terms]

    def _open(self, page: int) -> None:
        self.pages.append(page)
        self.times.append(self._tick())

    def _say(self, item: FeedbackItem) -> None:
        self.events.append(FeedbackEvent(self._session, self._tick(), item))

    def _tick(self) -> int:
        self._now += _SECONDS_A_STEP * 1_000_000
        return self._now


def simulated_demo(folder: Path, sessions: int) -> Path:
    """The demo site after these visitors. Returns the path of its configuration."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "adapt.toml"
    sitemap = json.dumps(str(CONTENT / "graph.xml"))
    path.write_text(f'[site]\nsitemap = {sitemap}\n\n[policy]\nuse = "goal"\n')
    config = load_config(path)
    seed_store(config, [], _FIRST_START)
    with Engine.open(config) as engine:
        archive = engine.snapshot.archive
    random = Random(0)
    # The store numbers imported sessions from 1.
    starts = {key: (_FIRST_START + 3600 * key) * MICROSECONDS for key in range(1, sessions + 1)}
    seekers = [Seeker(archive, random, key, start) for key, start in starts.items()]
    batch = SessionBatch(
        [f"simulated-{key}" for key in starts],
        np.arange(sessions).repeat([len(seeker.pages) for seeker in seekers]),
        np.concatenate([seeker.times for seeker in seekers]),
        np.concatenate([seeker.pages for seeker in seekers]),
    )
    with open_store(config) as db:
        add_sessions(db, archive.sitemap, batch, config.sessions.idle_seconds)
        feedback.add(db, archive.sitemap, [event for each in seekers for event in each.events])
    return path
