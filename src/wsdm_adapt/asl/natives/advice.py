"""Natives that ask the built-in recommenders, which the engine hands over in its snapshot."""

from typing import Any

from wsdm_adapt.asl.errors import RunError, nearest
from wsdm_adapt.asl.natives.elements import current_session
from wsdm_adapt.asl.natives.table import function, whole
from wsdm_adapt.asl.run import Run
from wsdm_adapt.asl.values import Node, Set

# A ranking takes about as long as this many rules do.
_STEPS_PER_RANKING = 100


def _recommender(run: Run, name: str) -> Any:
    current_session(run)
    run.spend(_STEPS_PER_RANKING)
    known = run.snapshot.recommenders
    if name not in known:
        hint = nearest(name, known) or f"; choose from {', '.join(known)}"
        raise RunError(f'there is no recommender "{name[:80]}"{hint}')
    return known[name]


def _known_views(run: Run) -> list[int]:
    """Recommenders know only the sitemap's nodes, not those that policies add."""
    size = run.model.sitemap_size
    return [node for node in run.views if node < size]


@function("recommended")
def recommended(run: Run, name: str, count: float) -> Set:
    recommender, views = _recommender(run, name), _known_views(run)
    limit = min(whole(count), run.model.size)
    if limit < 1 or not views:
        return Set(())
    allowed = run.snapshot.offerable(run.page) if run.page else run.snapshot.model.alive
    if run.node and (unlinked := run.model.deleted_links_from(run.index_of(run.node))):
        # What a policy has unlinked from this node must not come back as advice.
        allowed = allowed.copy()
        allowed[[link.target for link in unlinked]] = False
    ids, alive = run.model.node_ids, run.model.alive
    ranked = recommender.rank(views, limit, allowed)
    picks = {Node(ids[pick.node]): pick for pick in ranked if alive[pick.node]}
    run.memo[recommended, name] = run.memo.get((recommended, name), {}) | picks
    return Set(tuple(picks))


@function("score")
def score(run: Run, name: str, node: Node) -> float:
    if pick := run.memo.get((recommended, name), {}).get(node):
        return float(pick.score)
    recommender, views, index = _recommender(run, name), _known_views(run), run.index_of(node)
    is_known = views and index < run.model.sitemap_size
    return float(recommender.score(views, index)) if is_known else 0.0


@function("reason")
def reason(run: Run, name: str, node: Node) -> str:
    """Why `recommended` chose the node in this request; empty if it did not."""
    pick = run.memo.get((recommended, name), {}).get(node)
    return str(pick.reason) if pick else ""


@function("similarity")
def similarity(run: Run, first: Node, second: Node) -> float:
    a, b = run.index_of(first), run.index_of(second)
    has_words = max(a, b) < run.model.sitemap_size
    return float(run.snapshot.corpus.similarity(a, b)) if has_words else 0.0


@function("blockSize")
def block_size(run: Run) -> float:
    return float(run.block_size)
