"""Finds the plugin that a site needs, and declares the hooks by which it registers itself.

A plugin lies above the layers that call it, and is imported by name, so a site that does not use
it never loads it. The only one is `goal`, the word-based system.
"""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, Protocol

from wsdm_adapt.archive.archive import Archive, ArchiveExtension
from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.link import Link
from wsdm_adapt.engine.policy import read_source
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.recommend import Recommender
from wsdm_adapt.store import Database

GOAL = "goal"

# Returns the links that follow the policy's, for a visitor on a page in this language.
ExtraLinks = Callable[[Snapshot, Visitor, str], tuple[Link, ...]]


class Plugin(ArchiveExtension, Protocol):
    """One site's instance of a plugin. Arguments of the layers above this one are `Any`."""

    @property
    def state(self) -> object:
        """Return the value of the next snapshot's `goals`."""

    @property
    def version(self) -> object:
        """Return a value that differs whenever the recommenders must be made again."""

    def sync(self, db: Database, archive: Archive, revisions: dict[str, int], now: float) -> None:
        """Read what the plugin needs from the store."""

    def recommenders(self, archive: Archive) -> Mapping[str, Recommender]:
        """Return the recommenders that it adds to each snapshot, by name."""

    def set_weights(self, weights: str | None) -> None:
        """Use these weights, for an engine that has no store to read them from."""

    def is_training_due(self, db: Database, archive: Archive) -> bool:
        """Return whether a child process should be started to call `train`."""

    def train(self, db: Database, archive: Archive, now: float) -> None:
        """Fit the plugin's models, and store those that are better."""

    def add_to_worker(self, worker: Any) -> ExtraLinks | None:
        """Add jobs and outbox queues to a `Worker`, and return any links for its blocks."""

    def add_to_gateway(self, gateway: Any) -> None:
        """Add URLs and forms to the `Gateway` of that worker."""

    def ratings(self, db: Database, snapshot: Snapshot) -> Any:
        """Return the report on visitors' ratings, which the console shows."""

    def evaluate(
        self, engines: Mapping[str, Any], runs: Mapping[str, Any], trails: Sequence[Sequence[int]]
    ) -> Any:
        """Return the plugin's own measures of each policy's `Engine` and `Replay`, or None."""


def plugin_for(config: Config) -> Plugin | None:
    """Return a new instance of the plugin that this site uses, if any."""
    return load_plugin(GOAL, config) if uses_goal(config) else None


def load_plugin(name: str, config: Config) -> Plugin:
    """Import the plugin of this name, and return a new instance."""
    plugin: Plugin = import_module(f"wsdm_adapt.{name}.plugin").create_plugin(config)
    return plugin


def uses_goal(config: Config) -> bool:
    """Return whether the site needs its words, its owner says so, or a policy names goal."""
    if config.needs_words:
        return True
    return names_goal(config) if config.goal.enabled is None else config.goal.enabled


def names_goal(config: Config) -> bool:
    """Return whether a policy in use names one of goal's recommenders."""
    try:
        in_groups = [name for group in config.experiment.values() for name in group.use]
        sources = (read_source(config, name) for name in config.policy.use + in_groups)
        return any(f'"{GOAL}-' in source.text for source in sources)
    except AdaptError:  # whoever loads the policy reports it
        return False
