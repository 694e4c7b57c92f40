"""The page that a row of an imported file names."""

import unicodedata

from wsdm_adapt.model import Model, Page, host_of


def page_at(model: Model, url: str) -> Page | None:
    """Analytics exports often leave out the scheme, as in `example.com/news`."""
    page = model.match_url(url)
    if page is None and host_of(url.partition("/")[0]) in model.hosts:
        page = model.match_url("//" + url)
    if page is None and not url.isascii():  # macOS saves "é" as two characters
        page = model.match_url(unicodedata.normalize("NFC", url))
    return page if page and page.node >= 0 else None


def node_at(model: Model, url: str) -> int:
    """That page's first node, or -1."""
    page = page_at(model, url)
    return page.node if page else -1
