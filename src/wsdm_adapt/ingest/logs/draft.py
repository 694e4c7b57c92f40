"""Drafting a sitemap from the pages that people were served."""

from collections import defaultdict

import numpy as np

from wsdm_adapt.arrays import Bools
from wsdm_adapt.ingest.logs.scan import LogScan, is_asset
from wsdm_adapt.model import split_address
from wsdm_adapt.model.urls import decode_path, stem_of

# Other keys hold searches, tracking codes and tokens more often than they name a page.
_PAGE_KEYS = {"id", "label", "p", "page_id", "title"}
# What only one address saw may be private to it.
_MIN_VISITORS = 2


class SitemapDraft:
    """Numbers the URLs in a log, and chooses those that belong in a sitemap."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def page_at(self, host: str, url: str) -> int:
        """Return a number for a URL that may be a page, or else -1, as a `LogScan` asks."""
        if is_asset(url):
            return -1
        path, _, query = url.partition("?")
        query = "&".join(p for p in query.split("&") if p.partition("=")[0] in _PAGE_KEYS)
        url = path.partition(";jsessionid=")[0] + (f"?{query}" if query else "")
        return self._numbers.setdefault(url, len(self._numbers))

    def urls(self, scan: LogScan, kept: Bools) -> list[str]:
        """Return the pages that are still there, which enough addresses saw without logging in."""
        public = kept.copy()
        public[np.asarray(scan.logged_in)] = False
        client, time, page = scan.views(public)
        last_seen = np.zeros(len(self._numbers), np.int64)
        np.maximum.at(last_seen, page, time)
        addresses = [address for address, _ in scan.clients]
        visitors: defaultdict[int, set[str]] = defaultdict(set)
        for number, visitor in zip(page.tolist(), client.tolist(), strict=True):
            visitors[number].add(addresses[visitor])

        # Of spellings such as /news and /news/, the one with the most visitors is listed.
        spellings: defaultdict[tuple[bytes, str], list[str]] = defaultdict(list)
        for url, number in self._numbers.items():
            if number in visitors and last_seen[number] >= scan.gone_at.get(number, 0):
                spellings[stem_of(decode_path(url)), url.partition("?")[2]].append(url)
        chosen = []
        for aliases in spellings.values():
            seen_by = {url: visitors[self._numbers[url]] for url in sorted(aliases)}
            if len(set().union(*seen_by.values())) >= _MIN_VISITORS:
                chosen.append(max(seen_by, key=lambda url: len(seen_by[url])))
        return sorted(chosen)


def likeliest_origin(scan: LogScan) -> str:
    """Guess the site's origin: its busiest virtual host, or the referer of its images."""
    if busiest := list(scan.hosts)[np.bincount(scan.host, minlength=1).argmax()]:
        return f"https://{busiest}"
    origins = (split_address(referer) for referer, _ in scan.asset_referers.most_common())
    return next((parts[0] for parts in origins if parts and parts[0]), "http://localhost")
