"""Measures how like a goal page some words, or another page, are."""

import numpy as np

from wsdm_adapt.arrays import Floats
from wsdm_adapt.goal.text.lexicon import COLUMNS, Lexicon

# By the key in JSON. They are of the words that a suggested page shares with the goal page.
OF_PAGE = {
    "overlap": "page overlap",
    "page_recall": "page recall",
    "tf_idf": "mean TF-IDF",
    "tf_idf_rank": "mean TF-IDF rank",
}
# The horizon is F times the clicks left, or this penalty if no word matches.
_NO_MATCH = -0.05


class GoalPage:
    """Scores words and pages against one session's goal page."""

    def __init__(self, page: int, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._terms = lexicon.terms_on(page)
        self._tf_idf = lexicon.usage(page, self._terms)[:, COLUMNS.index("tf_idf")]
        self._rank: Floats = 1.0 + np.argsort(np.argsort(-self._tf_idf, kind="stable"))

    def judge_words(self, words: list[int], clicks_left: int) -> tuple[float, ...]:
        """Return the words' precision, recall, F and horizon score."""
        if not (matches := int(np.isin(words, self._terms).sum())):
            return 0, 0, 0, _NO_MATCH
        f = 2 * matches / (len(words) + len(self._terms))
        return matches / len(words), matches / len(self._terms), f, f * clicks_left

    def judge_page(self, page: int) -> tuple[float, ...]:
        """Return a value for each of OF_PAGE, or NaN where it has none."""
        theirs = self._lexicon.terms_on(page)
        # They are sorted, which np.isin cannot be told.
        is_shared = theirs.searchsorted(self._terms) < theirs.searchsorted(self._terms, "right")
        if not (count := len(shared := is_shared.nonzero()[0])):
            return 0, 0, np.nan, np.nan
        return (
            count / (len(self._terms) + len(theirs) - count),
            count / len(self._terms),
            float(self._tf_idf[shared].sum()) / count,
            float(self._rank[shared].sum()) / count,
        )
