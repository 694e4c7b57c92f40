"""The links that a page has around its content, which count toward how deep other pages lie.

Most pages have the same ones, so the corpus keeps each distinct set once, as a *menu*.
"""

from collections.abc import Callable, Iterable

import numpy as np

from wsdm_adapt.arrays import Bundle, Ints, pointers
from wsdm_adapt.text.page import resolve

_MAX_LINKS = 500
# A longer query is more likely to hold a token for one visitor than to name a page.
_MAX_QUERY = 24


def menu_links(hrefs: Iterable[str], base: str) -> tuple[str, ...]:
    """Return the distinct web addresses that these name.

    Each is resolved against the shortest base that will do, so that pages share the work.
    """
    root, folder = resolve("/", base), resolve(".", base)
    urls: dict[str, None] = {}
    for href in hrefs:
        path, _, query = href.partition("#")[0].partition("?")
        if not path:
            continue
        start = root if path.startswith(("/", "http:", "https:")) else folder
        while path.startswith("../") and len(start) > len(root):
            path, start = path[3:], start[: start.rfind("/", 0, -1) + 1]
        if url := resolve(f"{path}?{query}" if 0 < len(query) <= _MAX_QUERY else path, start):
            urls[url] = None
        if len(urls) == _MAX_LINKS:
            break
    return tuple(urls)


class MenuBuilder:
    """Gathers each page's menu. `node_at(url, source)` is the node that a link leads to."""

    def __init__(self, size: int, node_at: Callable[[str, int], int | None]) -> None:
        self._node_at = node_at
        self._menu_of = np.full(size, -1, np.int32)
        self._numbers: dict[bytes, int] = {}

    def add(self, node: int, urls: Iterable[str]) -> None:
        """Note that the page has been read, and has these links outside its content."""
        targets = {self._node_at(url, node) for url in urls}
        menu = np.array(sorted(each for each in targets if each is not None), np.int32).tobytes()
        self._menu_of[node] = self._numbers.setdefault(menu, len(self._numbers))

    def arrays(self) -> Bundle:
        """Return the arrays of a `MenuTable`."""
        lengths = np.array([len(menu) // 4 for menu in self._numbers], np.int64)
        targets = np.frombuffer(b"".join(self._numbers), np.int32)
        return {"menu_of": self._menu_of, "ptr": pointers(lengths), "targets": targets}


class MenuTable:
    """The menus of a site with `size` nodes."""

    def __init__(self, bundle: Bundle, size: int) -> None:
        bundle = bundle or MenuBuilder(size, lambda url, source: None).arrays()
        # By node, the number of its menu, or -1 if its links have not been read.
        self.menu_of: Ints = bundle["menu_of"]
        # Ragged rows: by menu, the nodes that it links to.
        self.ptr: Ints = bundle["ptr"]
        self.targets: Ints = bundle["targets"]
