"""Predicts which views were of goal pages, from their context and never from the page itself."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.goal.feedback import SiteSearch
from wsdm_adapt.goal.rankers.searches import SessionSteps, pages_in
from wsdm_adapt.model import Model

FEWEST_LABELLED_SESSIONS = 30
# Every feature is a whole number below this, as naive Bayes needs.
_LEVELS = 10
_SHARE_STEPS = np.array([0.01, 0.03, 0.06, 0.1, 0.15, 0.25, 0.4, 0.6, 0.8])
_ROOT, _FOLDER, _WITH_QUERY, _FILE, _PLAIN = range(5)
_HELD_OUT_SHARE = 0.25

KINDS = ("tree", "bayes", "boosted")


class ClassifierAccuracy(NamedTuple):
    """How well a classifier found the goals among the views of held-out sessions."""

    precision: float
    recall: float
    f: float


class _UrlFeatures(NamedTuple):
    kind: int
    depth: int
    # The first folder.
    section: bytes


class GoalClassifier:
    """A classifier of one of KINDS, fitted to sessions whose goals are known."""

    def __init__(self, kind: str, labelled: Sequence[SessionSteps], model: Model) -> None:
        self._url = cache(partial(_describe_url, model))
        self._views: Counter[bytes] = Counter()
        self._goals: Counter[bytes] = Counter()
        views = [(visit, place) for visit in labelled for place in _page_places(visit)]
        for visit, place in views:
            section = self._url(visit.steps[place]).section
            self._views[section] += 1
            self._goals[section] += place in visit.goals
        self._usual_share = self._goals.total() / self._views.total()
        rows = np.array([self._features(visit, place) for visit, place in views])
        is_goal = np.array([place in visit.goals for visit, place in views])
        self._fitted = _estimator(kind).fit(rows, is_goal)

    def label(self, visits: Sequence[SessionSteps]) -> list[SessionSteps]:
        """Return the sessions with predicted goals.

        Each view is judged on the goals found before it, so all sessions advance together.
        """
        found = [visit._replace(goals=frozenset()) for visit in visits]
        places = [_page_places(visit) for visit in visits]
        for turn in range(max(map(len, places), default=0)):
            going = [(row, own[turn]) for row, own in enumerate(places) if turn < len(own)]
            rows: Ints = np.array([self._features(found[row], at) for row, at in going])
            predictions: Bools = self._fitted.predict(rows)
            for (row, place), is_goal in zip(going, predictions, strict=True):
                if is_goal:
                    found[row] = found[row]._replace(goals=found[row].goals | {place})
        return found

    def _features(self, visit: SessionSteps, place: int) -> list[int]:
        kind, depth, section = self._url(visit.steps[place])
        goals = [at for at in visit.goals if at < place]
        share = (self._goals[section] + 5 * self._usual_share) / (self._views[section] + 5)
        values = (
            kind,
            depth,
            place > 0 and isinstance(visit.steps[place - 1], SiteSearch),
            not pages_in(visit.steps[place + 1 :]),
            len(pages_in(visit.steps[:place])),
            len(goals),
            len(pages_in(visit.steps[max(goals, default=-1) + 1 : place])),
            _SHARE_STEPS.searchsorted(share),
        )
        return [min(int(value), _LEVELS - 1) for value in values]


def _describe_url(model: Model, node: int) -> _UrlFeatures:
    page = model.page_of(node)
    assert page
    folders = page.path.split(b"/")[1:-1]
    name = PurePosixPath(page.url)
    if "?" in page.url:
        kind = _WITH_QUERY
    elif page.path.endswith(b"/") or name.stem == "index":
        kind = _FOLDER if folders else _ROOT
    else:
        kind = _FILE if name.suffix else _PLAIN
    return _UrlFeatures(kind, len(folders), b"/".join(folders[:1]))


def can_learn(labelled: Sequence[SessionSteps]) -> bool:
    """Return whether there are enough sessions, and some views to fit to that are no goals."""
    has_others = any(len(_page_places(v)) > len(v.goals) for v in _split_by_age(labelled)[0])
    return len(labelled) >= FEWEST_LABELLED_SESSIONS and has_others


def compare(labelled: Sequence[SessionSteps], model: Model) -> dict[str, ClassifierAccuracy]:
    """Return each kind's accuracy on the newest quarter of sessions, fitted to the rest."""
    older, newer = _split_by_age(labelled)
    results = {}
    for kind in KINDS:
        found = GoalClassifier(kind, older, model).label(newer)
        right = sum(len(a.goals & b.goals) for a, b in zip(found, newer, strict=True))
        said, true = (sum(len(visit.goals) for visit in each) for each in (found, newer))
        results[kind] = ClassifierAccuracy(
            right / max(said, 1), right / true, 2 * right / (said + true)
        )
    return results


def _split_by_age(
    labelled: Sequence[SessionSteps],
) -> tuple[Sequence[SessionSteps], Sequence[SessionSteps]]:
    cut = int(len(labelled) * (1 - _HELD_OUT_SHARE))
    return labelled[:cut], labelled[cut:]


def _page_places(visit: SessionSteps) -> list[int]:
    return [place for place, step in enumerate(visit.steps) if isinstance(step, int)]


def _estimator(kind: str) -> Any:
    # These take a second to import, which `train` should not cost a site without goal.
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.naive_bayes import CategoricalNB
    from sklearn.tree import DecisionTreeClassifier

    if kind == "tree":
        return DecisionTreeClassifier(max_depth=6, min_samples_leaf=5, random_state=0)
    if kind == "bayes":
        return CategoricalNB(min_categories=_LEVELS)
    # Boosting's weights sum to 1, so the smoothing has to be far below one view's weight.
    weak = CategoricalNB(alpha=1e-6, min_categories=_LEVELS)
    return AdaBoostClassifier(weak, n_estimators=10, random_state=0)
