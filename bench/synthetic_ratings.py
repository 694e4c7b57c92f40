"""Simulated ratings for `bench.synthetic`'s sites."""

from pathlib import Path

import numpy as np

from bench.synthetic import FIRST_START
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.config import load_config
from wsdm_adapt.goal.feedback import FeedbackEvent, GoalMark, Grade, Rating
from wsdm_adapt.goal.store import feedback
from wsdm_adapt.store import open_store
from wsdm_adapt.store.views import MICROSECONDS

RATINGS_A_SESSION = 4


def store_ratings(path: Path, sessions: int) -> None:
    """Each session rates a few pages at random, and then marks another as the one it needed."""
    config, random, events = load_config(path), np.random.default_rng(1), []
    model = load_model(config)
    pages = random.integers(model.size, size=(sessions, 1 + RATINGS_A_SESSION)).tolist()
    for session, (goal, *rated) in enumerate(pages):
        grades = map(Grade, random.integers(len(Grade), size=len(rated)).tolist())
        items = [
            Rating(page, grade, ["some", "word"], "goal")
            for page, grade in zip(rated, grades, strict=True)
        ]
        for step, item in enumerate([*items, GoalMark(goal)]):
            time = (FIRST_START + 20 * session + step) * MICROSECONDS
            events.append(FeedbackEvent(session, time, item))
    with open_store(config) as db:
        feedback.add(db, model, events)
