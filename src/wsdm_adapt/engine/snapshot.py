"""What one request sees. A snapshot is replaced, and never changed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.block.editorial import Editorial
from wsdm_adapt.engine.block.offerable import Offerable
from wsdm_adapt.history import History
from wsdm_adapt.model import Model
from wsdm_adapt.recommend import Recommender
from wsdm_adapt.text import Corpus
from wsdm_adapt.text.attribute_table import AttributeTable

if TYPE_CHECKING:
    from functools import _lru_cache_wrapper

_PAGE_BLOCKS_KEPT = 10_000


def _no_blocks() -> "_lru_cache_wrapper[list[Block]]":
    return lru_cache(_PAGE_BLOCKS_KEPT)(lambda page, group: [])


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class Snapshot:
    """The model, the history and the recommenders at one moment."""

    # The sitemap, with what its pages revealed and what policies changed.
    model: Model
    history: History
    corpus: Corpus
    recommenders: Mapping[str, Recommender]
    offerable: Offerable
    # Of `offerable`. It caches what it works out, so snapshots share it for as long as they can.
    editorial: Editorial
    archive: Archive
    # Gives Unix time.
    clock: Callable[[], float]
    # blend's, as the site trained them; None for the bundled ones.
    weights: str | None
    # The `state` of the plugin, goal. None on a site that does not use it.
    goals: object
    # Whether policies may have changed the model.
    is_adapted: bool = True
    # For a page and an experiment's group, a list that holds their block once it has been made.
    page_blocks: "_lru_cache_wrapper[list[Block]]" = field(default_factory=_no_blocks)
    # The corpus's, under the owner's overrides, with a row for each of the model's nodes.
    attributes: AttributeTable = field(init=False)
    withdrawn: frozenset[int] = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "attributes", self.offerable.attributes)
        object.__setattr__(self, "withdrawn", self.offerable.withdrawn)

    def with_offerable(self, offerable: Offerable) -> "Snapshot":
        """Return a snapshot that offers these pages, and has made no block yet."""
        editorial = Editorial(offerable)
        return replace(self, offerable=offerable, editorial=editorial, page_blocks=_no_blocks())
