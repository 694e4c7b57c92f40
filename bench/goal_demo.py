"""The demo site with simulated visitors who search, mark, pick, rate and compare."""

import json
from pathlib import Path
from random import Random

import numpy as np

from bench.goal_visitors import Seeker
from wsdm_adapt import Engine
from wsdm_adapt.config import load_config
from wsdm_adapt.history.batch import SessionBatch
from wsdm_adapt.store import feedback, open_store
from wsdm_adapt.store.imports import add_sessions
from wsdm_adapt.store.views import MICROSECONDS
from wsdm_adapt_demo.chunks import CONTENT
from wsdm_adapt_demo.seeding import seed_store

_FIRST_START = 1_700_000_000


def simulated_demo(folder: Path, sessions: int) -> Path:
    """Returns the path of its configuration."""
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
