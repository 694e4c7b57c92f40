"""The words that a visitor seems to be after, for searching this site and others."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.goal.rankers import PREFIX

if TYPE_CHECKING:
    from wsdm_adapt.goal.rankers.recommenders import Goal

CONTENT = "content"


def stems_of_interest(
    snapshot: Snapshot,
    session: int | None,
    views: Sequence[int],
    count: int,
    model_name: object = CONTENT,
) -> tuple[str, ...]:
    """Return the stems that this model ranks best, or none until the pages' words are known."""
    model, lexicon, known = snapshot.model, snapshot.corpus.lexicon, snapshot.recommenders
    views = [node for node in views if node < model.sitemap_size]
    if not (lexicon and snapshot.goals and views):
        return ()
    goal = cast("Goal", known.get(f"{PREFIX}{model_name}") or known[PREFIX + CONTENT])
    if session is not None:
        audience = model.audience_of(views[-1])
        goal = snapshot.goals.for_session(goal, snapshot.history, session, lambda: audience.id)
    return tuple(lexicon.terms[term] for term in goal.words(views, count))
