"""Natives that ask the built-in recommenders, which the engine hands over in its snapshot."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from wsdm_adapt.arrays import Bools
from wsdm_adapt.asl.errors import RunError, nearest
from wsdm_adapt.asl.natives.elements import audience_class, current_session
from wsdm_adapt.asl.natives.table import function, whole
from wsdm_adapt.asl.run import ITEMS_PER_STEP, Pick, Run, SiteData
from wsdm_adapt.asl.values import Node, Set
from wsdm_adapt.model import Page

# A ranking takes about as long as this many rules do.
_STEPS_PER_RANKING = 100
# These recommenders run only where the site has them turned on, and differ by session.
GOAL_PREFIX = "goal-"


def require_recommender(site: SiteData, name: str) -> None:
    """Raise RunError, with a hint, unless the site has a recommender of this name."""
    if name not in (known := site.recommenders):
        hint = nearest(name, known) or f"; choose from {', '.join(known)}"
        if name.startswith(GOAL_PREFIX) and not site.goals:
            hint = "; set [goal] enabled = true and restart the site"
        raise RunError(f'there is no recommender "{name[:80]}"{hint}')


def _recommender(run: Run, name: str) -> Any:
    """Return the named recommender, bound to the current session if it is one of goal's."""
    session = current_session(run)
    run.spend(_STEPS_PER_RANKING)
    known = run.snapshot.recommenders
    if name not in known:
        require_recommender(run.snapshot, name)
    if not name.startswith(GOAL_PREFIX):
        return known[name]
    if (_recommender, name) not in run.memo:
        run.memo[_recommender, name] = run.snapshot.goals.for_session(
            known[name], run.snapshot.history, session.key, lambda: audience_class(run, session).id
        )
    return run.memo[_recommender, name]


def _known_views(run: Run) -> Sequence[int]:
    """Return the current session's views of the sitemap's nodes.

    Recommenders do not know the nodes that policies add.
    """
    size = run.model.sitemap_size
    if run.model.size == size:
        return run.views
    return [node for node in run.views if node < size]


class Ranking(Set):
    """A set of recommended nodes that still know their scores and reasons."""

    def __init__(self, ids: Sequence[str], picks: Sequence[Pick]) -> None:
        self.picks = picks
        self._ids = ids

    def __len__(self) -> int:
        return len(self.picks)

    @cached_property
    def members(self) -> tuple[Node, ...]:  # type: ignore[override]
        return tuple([Node(self._ids[node]) for node, _, _ in self.picks])

    def part(self, start: int, stop: int) -> "Ranking":
        return Ranking(self._ids, self.picks[start:stop])


@function("recommended")
def recommended(run: Run, name: str, count: float) -> Ranking:
    """Return the named recommender's best nodes for the current session."""
    recommender, views, model = _recommender(run, name), _known_views(run), run.model
    limit, allowed = min(whole(count), model.size), run.offerable
    if model is not run.snapshot.model:
        allowed = allowed & model.alive[: len(allowed)]
    if views and (unlinked := model.deleted_links_from(views[-1])):
        # What a policy has unlinked from this page must not come back as advice.
        allowed = allowed.copy()
        allowed[[link.target for link in unlinked]] = False
    editorial, picks = run.snapshot.editorial, []
    if (
        views
        and run.page
        and run.fills_block
        and count == editorial.wanted(run.block_size, run.page)
    ):
        picks = block_picks(editorial, name, recommender, run.page, views, run.block_size, allowed)
    elif views and limit > 0:
        picks = recommender.rank(views, limit, allowed)
    # `score` and `reason` answer from these.
    run.memo[recommended, name] = [*run.memo.get((recommended, name), ()), *picks]
    return Ranking(model.node_ids, picks)


def block_picks(
    editorial: Any,
    name: str,
    recommender: Any,
    page: Page,
    views: Sequence[int],
    limit: int,
    allowed: Bools | None = None,
) -> list[Pick]:
    """Return picks that make up a block as they are, which costs less than spare ones would."""
    selection = editorial.selection(page, views, limit)
    if allowed is not None and allowed is not selection.allowed:
        selection = selection._replace(allowed=allowed)
    picks: list[Pick] = recommender.rank(views, limit, selection)
    # A baseline stays what it is, and goal's silence tells its policy to ask blend.
    if len(picks) < limit and (
        name.startswith("blend") or (picks and name.startswith(GOAL_PREFIX))
    ):
        picks += editorial.fill(selection, views, picks, limit)
    return picks


def _picked(run: Run, name: str, node: Node) -> Pick | None:
    """Return the node's pick, if `recommended` has chosen it in this request."""
    index, picks = run.index_of(node), run.memo.get((recommended, name), ())
    run.spend(len(picks) // ITEMS_PER_STEP)
    return next((pick for pick in picks if pick[0] == index), None)


@function("score")
def score(run: Run, name: str, node: Node) -> float:
    if pick := _picked(run, name, node):
        return float(pick[1])
    recommender, views, index = _recommender(run, name), _known_views(run), run.index_of(node)
    is_known = views and index < run.model.sitemap_size
    return float(recommender.score(views, index)) if is_known else 0.0


@function("reason")
def reason(run: Run, name: str, node: Node) -> str:
    """Return why `recommended` chose the node in this request, or "" if it did not."""
    pick = _picked(run, name, node)
    return pick[2] if pick else ""


@function("offerable?")
def offerable(run: Run, node: Node) -> bool:
    index, allowed = run.index_of(node), run.offerable
    return index < len(allowed) and bool(allowed[index])


@function("similarity")
def similarity(run: Run, first: Node, second: Node) -> float:
    a, b = run.index_of(first), run.index_of(second)
    has_words = max(a, b) < run.model.sitemap_size
    return float(run.snapshot.corpus.similarity(a, b)) if has_words else 0.0


@function("blockSize")
def block_size(run: Run) -> float:
    """Return how many links the block wants.

    That includes some to spare where the owner's boosts and rules, or copies, will take a few.
    """
    run.fills_block = True
    return float(run.snapshot.editorial.wanted(run.block_size, run.page))
