"""The pages that `index` or `crawl` could not read, by reason."""

from collections import defaultdict

from wsdm_adapt.cli.common import counted
from wsdm_adapt.cli.importing import with_examples
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.files import Tally
from wsdm_adapt.text.page import clean

_REASONS_SHOWN = 10


class Skipped:
    """Counts the pages that could not be read, by reason, for a command's report."""

    def __init__(self) -> None:
        self._by_reason: defaultdict[str, Tally] = defaultdict(Tally)

    def add(self, url: str, reason: str) -> None:
        self._by_reason[clean(reason, 200)].add(url)

    def lines(self) -> list[str]:
        """Return a line for each reason, the commonest first."""
        return [
            f"Skipped {counted(tally.count, 'page')} ({reason}){with_examples(tally)}"
            for reason, tally in self._commonest()
        ]

    def as_json(self) -> dict[str, object]:
        """Return the total and the reasons, as `--json` prints them."""
        return {
            "skipped": sum(tally.count for tally in self._by_reason.values()),
            "reasons": [
                {"reason": reason, "pages": tally.count, "examples": tally.examples()}
                for reason, tally in self._commonest()
            ],
        }

    def as_error(self, *notes: str) -> AdaptError:
        """Return the error to raise when every page was skipped."""
        return AdaptError("\n".join(["No page could be read.", *self.lines(), *notes]))

    def _commonest(self) -> list[tuple[str, Tally]]:
        return sorted(self._by_reason.items(), key=lambda item: -item[1].count)[:_REASONS_SHOWN]
