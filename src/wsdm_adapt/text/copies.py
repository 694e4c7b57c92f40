"""Counts pages with one canonical URL as copies of each other, as near-duplicates are."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from wsdm_adapt.text.corpus import Corpus
from wsdm_adapt.text.vectors import first_of_groups

# A template's mistake, such as naming the home page, gives many pages one canonical URL.
_MOST_COPIES_ON_ANY_SITE = 5
_LARGEST_SHARE = 1 / 4


def with_canonical_copies(corpus: Corpus, node_at: Callable[[str, int], int | None]) -> Corpus:
    """Return the corpus with these copies in `duplicate_of`.

    `node_at(url, source)` is the node that a URL on the page of `source` leads to.
    """
    attributes, size = corpus.attributes, corpus.size
    by_original: defaultdict[int | str, list[int]] = defaultdict(list)
    for node in np.flatnonzero(attributes.known("canonical")).tolist():
        url = attributes[node].canonical
        if (original := node_at(url, node)) != node:
            by_original[url if original is None else original].append(node)
    most = max(min(_MOST_COPIES_ON_ANY_SITE, size / 2), size * _LARGEST_SHARE)
    pairs = [
        (node, original if isinstance(original, int) else nodes[0])
        for original, nodes in by_original.items()
        if len(nodes) <= most
        for node in nodes
    ]
    if not pairs:
        return corpus
    left, right = np.array([*pairs, *enumerate(corpus.duplicate_of.tolist())]).T
    first = first_of_groups(size, left, right).astype(np.int32)
    return Corpus(corpus.to_bundle() | {"duplicate_of": first})
