"""Finds the pages that a missing URL may have meant, by the words of their URLs and titles.

A page's fit is the share of the missing URL's words that it has, where rare words and those of
the last segment count most. Misspelt words are found by symmetric deletion: two words that are
one edit apart are equal once at most one letter is taken from each.

A look-up reads a bounded number of words, so its time grows only with the number of pages.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

import numpy as np
from xxhash import xxh3_64_intdigest

from wsdm_adapt.arrays import Bundle, Floats, PackedStrings, pack_strings, pointers
from wsdm_adapt.text.words import MAX_WORD, count_words

_EXTENSION = re.compile(r"\.(?:[sx]?html?|php|aspx?|jsp|cfm|md)$", re.IGNORECASE)
_WORD_BREAK = re.compile(r"_|(?<=[a-z])(?=[A-Z])")
_ACCENT = re.compile(r"[\u0300-\u036f]")

# What a word of a page is worth, by where the page has it.
_IN_NAME, _IN_TITLE, _IN_FOLDER = 1.0, 0.85, 0.6
# What a word of the missing URL is worth beside those of its name, since pages move.
_FOLDER_WEIGHT = 0.2
# A number that no page has is most likely an id or a date of the old site.
_UNKNOWN_NUMBER_WEIGHT = 0.1
_UNKNOWN_WORD_WEIGHT = 0.8
# Shorter words weigh less, which does for stop words in any language.
_FULL_WORD = 5
_MISSPELT, _LONGER_FORM = 0.85, 0.7
# A page must fit this well, and nearly as well as the best.
_MIN_FIT = 0.45
_MIN_SHARE_OF_BEST = 0.65

_MAX_NAME_WORDS, _MAX_FOLDER_WORDS, _MAX_SIMILAR_WORDS = 8, 3, 12


class _UrlWords(NamedTuple):
    """The words of a URL's last segment, which is its name, and of the segments before it."""

    name: list[str]
    folders: list[str]

    @classmethod
    def of(cls, url: str) -> "_UrlWords":
        path, _, query = url.partition("?")
        segments = [_EXTENSION.sub("", each) for each in unquote(path).split("/") if each]
        if not segments or segments[-1] == "index":
            # A site with one script names its pages in the query.
            values = " ".join(value for key, value in parse_qsl(query) if key[:4] != "utm_")
            segments[-1:] = [values] if values else []
        # An id may follow the name, as in /products/kettle/123.
        start = -2 if len(segments) > 1 and segments[-1].isdigit() else -1
        return cls(_words(" ".join(segments[start:])), _words(" ".join(segments[:start])))


def _words(text: str) -> list[str]:
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return [word for word in count_words(_WORD_BREAK.sub(" ", text)) if len(word) <= MAX_WORD]


def _keys(word: str) -> list[int]:
    """Return hashes of which a word shares one with each of its misspellings and longer forms."""
    forms = [word]
    if len(word) > 3 and not word.isdigit():
        forms += [*(word[:at] + word[at + 1 :] for at in range(len(word))), word[:_FULL_WORD]]
    return [xxh3_64_intdigest(form.encode()) for form in dict.fromkeys(forms)]


def _similarity(word: str, other: str) -> float:
    """Return 1 for the same word, less for a misspelling or a longer form, and else 0."""
    shorter, longer = sorted((word, other), key=len)
    if word == other or shorter.isdigit():
        return word == other
    start = next((at for at, letter in enumerate(shorter) if letter != longer[at]), len(shorter))
    if len(shorter) < len(longer):
        if len(longer) >= _FULL_WORD and shorter[start:] == longer[start + 1 :]:
            return _MISSPELT
        return _LONGER_FORM if start == len(shorter) >= _FULL_WORD else 0
    end = start + 2
    is_swap = shorter[start:end] == longer[start:end][::-1] and shorter[end:] == longer[end:]
    # One other letter makes another word of a short one, as with "login" and "logic".
    is_slip = len(word) > _FULL_WORD and shorter[start + 1 :] == longer[start + 1 :]
    return _MISSPELT if is_swap or is_slip else 0


def pack_url_index(pages: Iterable[tuple[int, str, str]], size: int) -> Bundle:
    """Return an index's arrays, from each page's node, URL and title."""
    postings: defaultdict[str, dict[int, float]] = defaultdict(dict)
    name_lengths = np.ones(size, np.float32)
    for node, url, title in pages:
        name, folders = _UrlWords.of(url)
        name_lengths[node] = len(name) or 1
        for part, worth in (folders, _IN_FOLDER), (_words(title), _IN_TITLE), (name, _IN_NAME):
            for word in part:
                postings[word][node] = worth
        if 1 < len(name) <= 3:
            postings["".join(name)][node] = _IN_NAME
    # Of the words that share a key, the shortest then comes first.
    words = sorted(postings, key=len)
    by_word = [np.array(_keys(word), np.uint64) for word in words]
    keys = np.concatenate([np.empty(0, np.uint64), *by_word])
    order = keys.argsort(kind="stable")
    rows = [postings[word] for word in words]
    return {
        **pack_strings("words", words),
        "keys": keys[order],
        "key_word": np.arange(len(by_word), dtype=np.int32).repeat([*map(len, by_word)])[order],
        "word_ptr": pointers(np.array([*map(len, rows)], np.int64)),
        "word_node": np.fromiter((node for row in rows for node in row), np.int32),
        "word_worth": np.fromiter((worth for row in rows for worth in row.values()), np.float32),
        "name_lengths": name_lengths,
    }


class UrlSearch:
    """Ranks a site's pages by how well they fit a URL."""

    def __init__(self, bundle: Bundle) -> None:
        self._words = PackedStrings(bundle, "words")
        self._keys, self._key_word = bundle["keys"], bundle["key_word"]
        self._ptr = bundle["word_ptr"].data
        self._node, self._worth = bundle["word_node"], bundle["word_worth"]
        self._name_lengths = bundle["name_lengths"]

    def best_fits(self, url: str, limit: int) -> list[tuple[int, float]]:
        """Return the nodes of the pages that fit, best first, each with a score up to 1."""
        name, folders = _UrlWords.of(url)
        name, size = name[:_MAX_NAME_WORDS], len(self._name_lengths)
        found = [self._find(word) for word in name]
        if 1 < len(name) <= 3 and (joined := self._find("".join(name))) is not None:
            # The page may spell as one word what the missing URL has as two.
            found = [joined if each is None else np.maximum(each, joined) for each in found]
        # A small number alone names no page.
        telling = [
            worths
            for word, worths in zip(name, found, strict=True)
            if worths is not None and (len(word) > 3 or not word.isdigit())
        ]
        if not telling:
            return []
        fit, total = np.zeros(size, np.float32), 0.0
        in_folders = [(word, self._find(word)) for word in folders[:_MAX_FOLDER_WORDS]]
        for words, factor in (zip(name, found, strict=True), 1), (in_folders, _FOLDER_WEIGHT):
            for word, worths in words:
                weight = factor * self._weight(word, worths)
                total += weight
                if worths is not None:
                    fit += weight * worths
        nodes = np.flatnonzero((fit >= _MIN_FIT * total) & np.any(telling, axis=0))
        # Of the pages that have all the words, the one whose name has no others is meant.
        in_name = np.sum([each[nodes] for each in found if each is not None], axis=0)
        scores = fit[nodes] / total * (0.7 + 0.3 * (in_name / self._name_lengths[nodes]).clip(0, 1))
        is_close = scores >= _MIN_SHARE_OF_BEST * scores.max(initial=0)
        nodes, scores = nodes[is_close], scores[is_close]
        best = np.argsort(-scores, kind="stable")[:limit]
        return list(zip(nodes[best].tolist(), scores[best].tolist(), strict=True))

    def _find(self, word: str) -> Floats | None:
        """Return, by node, what the page has of this word, or None if no page has any like it."""
        keys = np.array(_keys(word), np.uint64)
        starts, ends = self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")
        similar: dict[int, float] = {}
        # The word's own key comes first, and the word itself is first among those that have it.
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            for number in self._key_word[start:end][:_MAX_SIMILAR_WORDS].tolist():
                if number not in similar and len(similar) < 2 * _MAX_SIMILAR_WORDS:
                    similar[number] = _similarity(word, self._words[number])
        if not any(similar.values()):
            return None
        worths = np.zeros(len(self._name_lengths), np.float32)
        for number, similarity in similar.items():
            if similarity:
                span = slice(self._ptr[number], self._ptr[number + 1])
                nodes = self._node[span]
                worths[nodes] = np.maximum(worths[nodes], self._worth[span] * similarity)
        return worths

    def _weight(self, word: str, worths: Floats | None) -> float:
        """Return how much a word of the missing URL says, by its rarity and its length."""
        pages = 1 if worths is None else np.count_nonzero(worths > 0)
        weight = math.log(1 + len(self._name_lengths) / pages) * min(len(word) / _FULL_WORD, 1)
        if worths is None:
            weight *= _UNKNOWN_NUMBER_WEIGHT if word.isdigit() else _UNKNOWN_WORD_WEIGHT
        return weight
