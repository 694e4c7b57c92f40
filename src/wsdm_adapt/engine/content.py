"""The corpus of the pages that are in the store."""

from functools import lru_cache

from wsdm_adapt.model import Model
from wsdm_adapt.store import Database, pages
from wsdm_adapt.text import Corpus


def build_corpus(db: Database, model: Model, *, analysed: bool = False) -> Corpus:
    """`model` is the sitemap's, before any content or change."""
    with db.reading():
        declared = pages.languages(db)
        ids = _stored_ids(model, declared)
        if not ids:
            return Corpus.empty(model.sitemap_size)
        from wsdm_adapt.text.builder import corpus_from_pages

        return corpus_from_pages(
            model.sitemap_size,
            {node: model.languages[node] or declared[node_id] for node, node_id in ids.items()},
            read=lambda node: pages.read(db, ids[node]),
            node_at=_LinkTargets(model),
            analysed=analysed,
        )


def _stored_ids(model: Model, declared: dict[str, str]) -> dict[int, str]:
    """A moved page uses what was read at its old address until the new one has been seen."""
    ids: dict[int, str] = {}
    for node_id in sorted(declared):
        node = model.node(node_id)
        if node is not None and (node not in ids or model.node_ids[node] == node_id):
            ids[node] = node_id
    return ids


class _LinkTargets:
    def __init__(self, model: Model) -> None:
        self._model = model
        # Stored links are resolved already, so any page of a host can stand for all of them.
        self._bases = {page.origin: page for page in model.pages}
        self._match = lru_cache(maxsize=100_000)(model.match_url)

    def __call__(self, url: str, source: int) -> int | None:
        page = self._model.page_of(source)
        target = page and self._match(url, self._bases[page.origin])
        return target.node if target and target.node >= 0 else None
