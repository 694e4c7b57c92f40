"""The links that a page has around its content, which count toward how deep other pages lie.

Most pages have the same ones, so the corpus keeps each distinct set once, as a *menu*.
"""

from collections.abc import Callable, Iterable

import numpy as np

from wsdm_adapt.arrays import Bundle, Ints, pointers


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
    """The menus of a site, and which page has which."""

    def __init__(self, bundle: Bundle) -> None:
        # By node, the number of its menu, or -1 if its links have not been read.
        self.menu_of: Ints = bundle["menu_of"]
        # Ragged rows: by menu, the nodes that it links to.
        self.ptr: Ints = bundle["ptr"]
        self.targets: Ints = bundle["targets"]
