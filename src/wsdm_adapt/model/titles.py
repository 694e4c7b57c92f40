"""A title for a page that has not been seen yet."""

import re
from urllib.parse import parse_qsl

from wsdm_adapt.model.elements import Page
from wsdm_adapt.model.urls import stem_of

_ENDING = re.compile(r"(?:/(?:index|default))?\.(?:s?html?|php|aspx?|jsp|cgi)\Z", re.IGNORECASE)
_HOME = "Home"
_MAX_LENGTH = 200


def title_from_url(page: Page) -> str:
    path = stem_of(page.path).decode(errors="replace")
    if "." in path:
        path = _ENDING.sub("", path)
    folder, _, name = path.rpartition("/")
    if name.isdigit():
        # "Item 15696" says more than the number alone.
        name = folder.rpartition("/")[2] + " " + name
    if "?" in page.url:
        values = [value for _, value in parse_qsl(page.url.partition("?")[2])]
        name = " ".join([name, *values])
    # Where underscores part the words, as in a wiki, hyphens belong to them.
    name = name.replace("_" if "_" in name else "-", " ").strip()
    if not name.isprintable():
        # Persian and other scripts need the two joiners; the rest can only mislead.
        name = "".join(c for c in name if c.isprintable() or c in "\u200c\u200d")
    name = name[:_MAX_LENGTH]
    return name[0].upper() + name[1:] if name else _HOME
