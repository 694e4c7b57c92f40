"""The page that a row of an imported file names."""

import unicodedata

from wsdm_adapt.model import Model, Page, host_of


def composed(model: Model, url: str, base: Page | None = None) -> str:
    """macOS saves "é" as two characters. They become one, unless the sitemap has the two."""
    if url.isascii() or model.match_url(url, base):
        return url
    return unicodedata.normalize("NFC", url)


def page_at(model: Model, url: str) -> Page | None:
    """Analytics exports often leave out the scheme, as in `example.com/news`."""
    if not url.startswith("/") and host_of(url.partition("/")[0]) in model.hosts:
        url = "//" + url
    page = model.match_url(composed(model, url))
    return page if page and page.node >= 0 else None


def node_at(model: Model, url: str) -> int:
    """That page's first node, or -1."""
    page = page_at(model, url)
    return page.node if page else -1
