"""What the site's pages say and link to, by node, as plain arrays."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from wsdm_adapt.arrays import Bundle, Floats, Ints, PackedStrings, nest, pack_strings, unnest
from wsdm_adapt.text.attribute_table import AttributeTable, pack_attributes
from wsdm_adapt.text.editions import Editions, pack_editions
from wsdm_adapt.text.menu_table import MenuBuilder, MenuTable
from wsdm_adapt.text.place_table import PlaceTable, pack_places

if TYPE_CHECKING:
    from scipy.sparse import csr_array


# The parts of a page whose words are also kept apart.
FIELDS = ("title", "opening", "headings")


class Corpus:
    """A page's content is at its first node. Other nodes, like unread pages, are empty."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self.titles: Sequence[str] = PackedStrings(bundle, "titles")
        self.languages: Sequence[str] = PackedStrings(bundle, "languages")
        # Links in the main content, by source and then in page order; one for each pair.
        self.link_source: Ints = bundle["link_source"]
        self.link_target: Ints = bundle["link_target"]
        self.link_text: Sequence[str] = PackedStrings(bundle, "link_text")
        # TF-IDF as ragged rows of length 1, each sorted by term.
        self.terms: Sequence[str] = PackedStrings(bundle, "terms")
        self.term_ptr: Ints = bundle["term_ptr"]
        self.term_ids: Ints = bundle["term_ids"]
        self.term_weights: Floats = bundle["term_weights"]
        # LSA rows of length 1 or 0. Up to 128 columns: fewer on a small site, none without text.
        self.vectors: Floats = bundle["vectors"]
        # The first node of each node's group of near-duplicates: itself, if it has none.
        self.duplicate_of: Ints = bundle["duplicate_of"]
        self.size = len(self.duplicate_of)
        self.menus = MenuTable(unnest("menus", bundle))
        # How many words of its own each page has.
        self.word_counts: Ints = bundle["word_counts"]
        # When each page was first read, in days since 1970, or infinity if that is not known.
        self.first_read: Floats = bundle.get("first_read", np.full(self.size, np.inf, np.float32))
        self.editions = Editions(unnest("editions", bundle) or pack_editions())
        self.attributes = AttributeTable(unnest("attributes", bundle))
        self.places = PlaceTable(unnest("places", bundle))
        self._selected = {
            selector: PlaceTable(unnest(f"selected.{number}", bundle))
            for number, selector in enumerate(PackedStrings(bundle, "selectors"))
        }
        # The arrays of a plugin's `PageAnalyser`. Empty without one.
        self.analysis = unnest("lexicon", bundle)

    def selected_places(self, selector: str) -> PlaceTable | None:
        """Return where an owner's selector led, if it fitted any page that was read with it."""
        return self._selected.get(selector)

    def to_bundle(self) -> Bundle:
        return self._bundle

    @classmethod
    def empty(cls, size: int) -> Self:
        no_terms: Bundle = {
            "term_ptr": np.zeros(size + 1, np.int32),
            "term_ids": np.zeros(0, np.int32),
            "term_weights": np.zeros(0, np.float32),
        }
        return cls(
            {
                **pack_strings("titles", [""] * size),
                **pack_strings("languages", [""] * size),
                "link_source": np.zeros(0, np.int32),
                "link_target": np.zeros(0, np.int32),
                **pack_strings("link_text", []),
                **nest("menus", MenuBuilder(size, lambda url, source: None).arrays()),
                **pack_strings("terms", []),
                **pack_strings("selectors", []),
                **nest("places", pack_places({}, {}, size)),
                **nest("attributes", pack_attributes({}, size)),
                **no_terms,
                **{f"{field}.{name}": no_terms[name] for field in FIELDS for name in no_terms},
                "vectors": np.zeros((size, 0), np.float32),
                "duplicate_of": np.arange(size, dtype=np.int32),
                "word_counts": np.zeros(size, np.int32),
            }
        )

    def similarity(self, a: int, b: int) -> float:
        """Return the TF-IDF cosine, from 0 to 1. It is 0 for a node without text."""
        if max(a, b) >= self.size:  # a node that a policy added
            return 0.0
        row_a, row_b = (slice(*self.term_ptr[node : node + 2]) for node in (a, b))
        _, in_a, in_b = np.intersect1d(
            self.term_ids[row_a], self.term_ids[row_b], assume_unique=True, return_indices=True
        )
        return min(float(self.term_weights[row_a][in_a] @ self.term_weights[row_b][in_b]), 1.0)

    def tf_idf(self, field: str = "") -> "csr_array":
        """Return nodes by terms, for whole pages or one of `FIELDS`. This imports scipy."""
        from scipy.sparse import csr_array

        arrays = unnest(field, self._bundle) if field else self._bundle
        rows = (arrays["term_weights"], arrays["term_ids"], arrays["term_ptr"])
        return csr_array(rows, shape=(self.size, len(self.terms)))
