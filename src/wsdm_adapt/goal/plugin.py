"""Registers goal with the archive, the engine, the worker, the middleware and `evaluate`.

Each hook imports what it needs, so a worker that maps a finished archive loads no scipy, and a
program that only recommends loads no web code.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.arrays import Bundle, nest
from wsdm_adapt.config import Config
from wsdm_adapt.engine.plugins import GOAL, ExtraLinks, Plugin
from wsdm_adapt.goal.state import GoalSync, is_training_due
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.store import Database
from wsdm_adapt.text import Corpus
from wsdm_adapt.text.analyser import PageAnalyser

if TYPE_CHECKING:
    from wsdm_adapt.engine.engine import Engine
    from wsdm_adapt.engine.snapshot import Snapshot
    from wsdm_adapt.evaluate.replay import Replay
    from wsdm_adapt.goal.evaluation import WordEvaluation
    from wsdm_adapt.goal.ratings import RatingReport
    from wsdm_adapt.middleware.gateway import Gateway
    from wsdm_adapt.recommend.structure import Structure
    from wsdm_adapt.worker.worker import Worker


class GoalArchive:
    """Goal's part of an archive: the lexicon, and the content model's tables."""

    name = GOAL

    def new_analyser(self, size: int) -> PageAnalyser:
        from wsdm_adapt.goal.text.analysis import WordAnalyser

        return WordAnalyser(size)

    def build_tables(self, structure: "Structure", corpus: Corpus) -> Bundle:
        from wsdm_adapt.goal.rankers.tables import content_tables

        lexicon = lexicon_of(corpus)
        return nest("goal", content_tables(structure, lexicon)) if lexicon else {}


class GoalPlugin(GoalArchive, GoalSync):
    """One site's goal. `engine/plugins.py` describes each hook."""

    def is_training_due(self, db: Database, archive: Archive) -> bool:
        return is_training_due(db, archive)

    def train(self, db: Database, archive: Archive, now: float) -> None:
        from wsdm_adapt.goal.training import retrain_goal

        retrain_goal(db, self._config, archive, now)

    def add_to_worker(self, worker: "Worker") -> ExtraLinks | None:
        from wsdm_adapt.goal.jobs import GoalJobs

        self.jobs = GoalJobs(worker)
        sites = self._config.other_sites
        return self.jobs.other_sites.block_links if sites.crawl and sites.in_block else None

    def add_to_gateway(self, gateway: "Gateway") -> None:
        if self._config.controls.show:
            from wsdm_adapt.goal.controls import actions, forms

            gateway.forms = forms.ControlForms(self._config, self.jobs.feedback)
            gateway.endpoints[forms.NAME] = actions.controls_endpoint(gateway, self.jobs)
        if search_url := self._config.goal.search_url:
            from wsdm_adapt.goal.site_search import SiteSearchListener

            gateway.site_search = SiteSearchListener(gateway, self.jobs.feedback, search_url)

    def ratings(self, db: Database, snapshot: "Snapshot") -> "RatingReport":
        from wsdm_adapt.goal.ratings import rating_report
        from wsdm_adapt.goal.store import feedback

        sessions = feedback.read_ratings(db, snapshot.archive.sitemap)
        return rating_report(sessions, lambda: lexicon_of(snapshot.corpus))

    def evaluate(
        self,
        engines: Mapping[str, "Engine"],
        runs: Mapping[str, "Replay"],
        trails: Sequence[Sequence[int]],
    ) -> "WordEvaluation | None":
        from wsdm_adapt.goal.evaluation import evaluate_words

        return evaluate_words(engines, runs, trails)


def create_plugin(config: Config) -> Plugin:
    """Return goal for this site. `load_plugin` calls this by name."""
    return GoalPlugin(config)
