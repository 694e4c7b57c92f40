"""Where a page finds our own URLs."""

from posixpath import commonpath
from weakref import WeakKeyDictionary

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.model import Model

_PAGES_CONSIDERED = 1000

_by_sitemap: WeakKeyDictionary[Model, str] = WeakKeyDictionary()


def own_url(snapshot: Snapshot, name: str) -> str:
    """Return the path of one of our own URLs.

    It is in the folder that the site's pages share, since only that is sure to reach the app.
    """
    sitemap = snapshot.archive.sitemap
    if (folder := _by_sitemap.get(sitemap)) is None:
        pages = sitemap.pages[:: len(sitemap.pages) // _PAGES_CONSIDERED + 1]
        folder = commonpath([page.url.partition("?")[0] for page in pages]).rstrip("/")
        _by_sitemap[sitemap] = folder
    return f"{folder}/_adapt/{name}"
