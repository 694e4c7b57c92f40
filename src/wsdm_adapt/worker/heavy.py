"""Rebuilding the cache file and training: the work of a command, or of a worker's child."""

import json
import sys
import time
from pathlib import Path

from wsdm_adapt.archive import training
from wsdm_adapt.archive.archive import Archive, Marks
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.archive.source import ArchiveSource
from wsdm_adapt.config import Config
from wsdm_adapt.engine.goal import schedule as goal_schedule
from wsdm_adapt.engine.goal.enabled import uses_goal
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.history import Segment
from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, open_store, settings
from wsdm_adapt.store.traffic import TrafficReader


def prepare(config: Config, sitemap: Model) -> None:
    """Brings the cached arrays up to date, so that workers start with them at once."""
    source = ArchiveSource(config, analysed=uses_goal(config))
    with open_store(config) as db:
        try:
            _refresh_cache(db, source, sitemap, time.time())
            # Or the first view would set a worker's child to do it all again.
            source.cache.claim_turn(0)
        except OSError as error:
            raise AdaptError(f"{source.cache.folder}: {error.strerror}.") from error


def describe_job(config: Config, analysed: bool, now: float) -> bytes:
    """What `do_job` reads. The files may have been edited since the worker read them."""
    # The owner's functions cannot be written down, and neither they nor the secret are needed.
    sections = config.model_dump(exclude={"consent": True, "privacy": True, "sessions": {"secret"}})
    return json.dumps([str(config.path), sections, analysed, now]).encode()


def do_job() -> None:
    """The whole life of a worker's child."""
    path, sections, analysed, now = json.load(sys.stdin)
    config = Config.model_validate(sections, context={"path": Path(path)})
    source = ArchiveSource(config, analysed=analysed)
    try:
        with source.cache.lease(), open_store(config, create=False) as db:
            archive = _refresh_cache(db, source, load_model(config), now)
            # Weights travel through the store, so one host trains for all.
            if lease := db.try_lease("training"):
                _train_what_is_due(db, config, archive, now)
                lease.release()
    except (AdaptError, OSError) as error:
        sys.exit(str(error))


def is_training_due(db: Database, archive: Archive) -> bool:
    return training.is_due(db, archive.session_count) or goal_schedule.is_due(db, archive)


def _refresh_cache(db: Database, source: ArchiveSource, sitemap: Model, now: float) -> Archive:
    archive = source.cache.load_if_new(db, sitemap)
    if archive is None or archive.marks != Marks.read(db, settings.revisions(db)):
        archive = source.build(db, sitemap, now, archive)
        source.cache.save(db, archive)
    return archive


def _train_what_is_due(db: Database, config: Config, archive: Archive, now: float) -> None:
    blend_is_due = training.is_due(db, archive.session_count)
    goal_is_due = goal_schedule.is_due(db, archive)
    if not (blend_is_due or goal_is_due):
        return
    seen = TrafficReader(archive.sitemap).read_all(db)
    sessions = Segment.build(seen.paths, archive.sitemap.size, indexed=False)
    if goal_is_due:
        from wsdm_adapt.engine.goal.training import retrain_goal

        retrain_goal(db, config, archive, sessions, now)
    if blend_is_due:
        training.retrain(db, archive.model, archive.corpus, sessions, seen.steps)
