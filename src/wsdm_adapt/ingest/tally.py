"""Counting what an import leaves out, with a few examples for its report."""

from collections import Counter

from wsdm_adapt.text.page import clean

_KINDS_KEPT = 1_000


class Tally:
    def __init__(self) -> None:
        self.count = 0
        self._examples: Counter[str] = Counter()

    def add(self, example: str, times: int = 1) -> None:
        self.count += times
        if len(self._examples) < _KINDS_KEPT or example in self._examples:
            self._examples[example] += times

    def examples(self) -> list[str]:
        """The most frequent, made safe for a terminal."""
        return [clean(example, 120) for example, _ in self._examples.most_common(3)]
