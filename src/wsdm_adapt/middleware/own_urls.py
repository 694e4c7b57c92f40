"""The URLs under /_adapt/ that we answer ourselves. Any other goes on to the host."""

import posixpath
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qs

from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.middleware import endpoints, stylesheets
from wsdm_adapt.middleware.endpoints import OwnCall, OwnResponse
from wsdm_adapt.middleware.fragments import urls as fragments
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.middleware.request import Request
from wsdm_adapt.model import ADDED_PAGES, LinkView, Model, Page, PageView

if TYPE_CHECKING:
    import jinja2

PREFIX = b"/_adapt/"
_STYLESHEET = PREFIX + b"emphasis.css"
_EMPHASIS = """{
  font-weight: var(--wsdm-adapt-emphasis-weight, 700);
  background: var(--wsdm-adapt-emphasis-background, rgb(255 213 0 / 25%));
}
"""


def added_page(model: Model, path: bytes) -> Page | None:
    page = model.page(path.partition(ADDED_PAGES.encode())[2].decode(errors="replace"))
    return page if page and page.is_added and model.nodes_on(page) else None


def respond(
    gateway: Gateway, snapshot: Snapshot, added: Page | None, request: Request
) -> OwnResponse | OwnCall | None:
    if gateway.has_script and (own := fragments.respond(gateway, snapshot, request)):
        return own
    if found := endpoints.find(gateway.endpoints, request.path):
        endpoint, root, rest = found
        asked = request.query, request.is_secure, request.fields()
        environ = endpoints.make_environ(request.method, root, rest, *asked)
        environ[endpoints.TOKENS] = request.tokens
        return OwnCall(endpoint, gateway.engine, snapshot, environ)
    if request.method not in ("GET", "HEAD"):
        return None
    if stylesheet := stylesheets.respond(request.path.rpartition(PREFIX)[2], request.method):
        return stylesheet
    site = gateway.site_view(snapshot)
    headers = [("Cache-Control", "no-cache"), ("X-Content-Type-Options", "nosniff")]
    if added and not gateway.config.site.renders_pages:
        text = _index_page(snapshot, PageView(site, added))
        headers.append(("Content-Type", "text/html; charset=utf-8"))
        headers.append(("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'"))
    elif request.path.endswith(_STYLESHEET):
        page = _page_to_style(snapshot.model, request)
        text = _stylesheet(PageView(site, page)) if page else ""
        headers += [("Content-Type", "text/css; charset=utf-8"), ("Vary", "Referer")]
    else:
        return None
    body = text.encode(errors="replace")
    headers.append(("Content-Length", str(len(body))))
    return OwnResponse(headers, body if request.method == "GET" else b"")


@cache
def _template() -> "jinja2.Template":
    import jinja2

    source = Path(__file__).with_name("added_page.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)


def _links(page: PageView) -> list[LinkView]:
    return [link for node in page.nodes for link in node.links]


def _index_page(snapshot: Snapshot, page: PageView) -> str:
    offerable = snapshot.offerable(page.page)
    links = {link.url: link for link in _links(page) if offerable[link.target.index]}
    languages = {link.target.language for link in links.values()}
    root = page.site.root
    return _template().render(
        title=page.title,
        links=links.values(),
        language=languages.pop() if len(languages) == 1 else "",
        home=root if offerable[root.index] else None,
    )


def _page_to_style(model: Model, request: Request) -> Page | None:
    """Return the page that `?page=` names, or else the one that linked to the stylesheet."""
    fields = request.fields()
    if named := parse_qs(request.query.decode(errors="replace")).get("page"):
        return model.match_url(named[0]) or model.match_url(f"//{fields.get('host')}{named[0]}")
    return model.match_referer(fields.get("referer", ""), fields.get("host", ""))


def _stylesheet(page: PageView) -> str:
    hrefs = [
        href
        for link in _links(page)
        if link.emphasis and (target := link.target.page)
        for href in _spellings(page.page, target.page)
    ]
    selectors = [f'a[href="{_css_string(href)}"]' for href in dict.fromkeys(hrefs)]
    return f"{', '.join(selectors)} {_EMPHASIS}" if selectors else ""


def _spellings(source: Page, target: Page) -> list[str]:
    """Return the ways in which a page is likely to write a link to another."""
    path, mark, query = target.url.partition("?")
    folder = posixpath.dirname(source.url.partition("?")[0])
    relative = posixpath.relpath(path, folder) + ("/" if path.endswith("/") else "")
    paths = [path, target.origin + path, relative, f"./{relative}"]
    if path.endswith("/"):
        paths += [f"{each}index.html" for each in paths]
    return [each + mark + query for each in paths]


def _css_string(text: str) -> str:
    return re.sub(r"""["\\<>\x00-\x1f]""", lambda found: f"\\{ord(found[0]):x} ", text)
