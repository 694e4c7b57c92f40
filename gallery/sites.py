"""The gallery's sites: how each is built, which pages are judged, and where their text is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gallery.builders import django_projects, frameworks, generators
from gallery.workspace import Workspace


@dataclass(frozen=True)
class SamplePage:
    """A page to judge.

    `text` selects the elements that hold the page's own content, and the last of them is its
    column. `either_side` selects what may come before or after the block, such as a pager.
    With `clicked_from`, the page is reached by a link on that one, which a script must follow
    without loading a new document.
    """

    kind: str
    path: str
    text: str
    either_side: str | None = None
    clicked_from: str | None = None


@dataclass(frozen=True)
class SiteChange:
    """A change that importing `module` makes in a Django project, which must show cards.

    Within `seconds`, the page with this `title` must be offered on `shown_on` if it `is_new`, and
    otherwise in no block.
    """

    name: str
    module: str
    title: str
    is_new: bool
    shown_on: str
    seconds: int


@dataclass(frozen=True)
class GallerySite:
    """A folder of HTML files, or a Django project if `wsgi` names the file that takes the line."""

    name: str
    build: Callable[[Workspace, Path], None]
    pages: list[SamplePage]
    wsgi: str | None = None
    change: SiteChange | None = None


def sphinx_site(name: str, text: str, **options: str) -> GallerySite:
    """Return a Sphinx manual, whose theme has its text in one element on every page."""
    paths = {
        "home": "/",
        "article": "/guide/siting.html",
        "reference": "/reference/settings.html",
        "listing": "/guide/",
        "short": "/contact.html",
    }
    pages = [SamplePage(kind, path, text) for kind, path in paths.items()]
    return GallerySite(name, partial(generators.sphinx, **options), pages)


def mkdocs_site(name: str, text: str, *more: SamplePage, **options: object) -> GallerySite:
    """Return a MkDocs manual, whose theme has its text in one element on every page."""
    paths = {
        "home": "/",
        "article": "/guide/siting/",
        "reference": "/reference/settings/",
        "listing": "/guide/",
        "short": "/contact/",
    }
    pages = [SamplePage(kind, path, text) for kind, path in paths.items()]
    return GallerySite(name, partial(generators.mkdocs, **options), [*pages, *more])


def _layout_site(build: Callable[..., None], main: str, text: str) -> GallerySite:
    paths = {
        "home": "/",
        "article": "/guide/siting/",
        "product": "/shop/rain-gauge/",
        "listing": "/shop/",
        "short": "/contact/",
    }
    pages = [SamplePage(kind, path, text) for kind, path in paths.items()]
    return GallerySite(f"{build.__name__}-{main}", partial(build, main=main), pages)


_MATERIAL = "article.md-content__inner"

SITES = [
    sphinx_site("sphinx-alabaster", "div.body", theme="alabaster"),
    sphinx_site("sphinx-furo", "article[role=main]", theme="furo", package="furo"),
    sphinx_site(
        "sphinx-rtd", "[itemprop=articleBody]", theme="sphinx_rtd_theme", package="sphinx-rtd-theme"
    ),
    sphinx_site(
        "sphinx-pydata", ".bd-article", theme="pydata_sphinx_theme", package="pydata-sphinx-theme"
    ),
    mkdocs_site("mkdocs", "[role=main]", theme={"name": "mkdocs"}),
    mkdocs_site(
        "mkdocs-material",
        _MATERIAL,
        SamplePage("instant", "/guide/mast/", _MATERIAL, clicked_from="/guide/siting/"),
        theme={"name": "material", "features": ["navigation.instant", "navigation.footer"]},
        package="mkdocs-material",
    ),
    GallerySite(
        "pelican",
        generators.pelican,
        [
            SamplePage("home", "/", "#featured, #content", either_side="#content > nav"),
            SamplePage("article", "/siting.html", "#content"),
            SamplePage("listing", "/category/guide.html", "#featured, #content", "#content > nav"),
            SamplePage("archive", "/archives.html", "#content"),
            SamplePage("short", "/pages/contact.html", "#content"),
        ],
    ),
    GallerySite(
        "wagtail",
        django_projects.wagtail,
        [
            SamplePage("home", "/", ".hero, .featured"),
            SamplePage("article", "/guide/siting/", ".post"),
            SamplePage("listing", "/guide/", ".listing"),
            SamplePage("short", "/contact/", ".plain"),
        ],
        wsgi="mysite/wsgi.py",
        change=SiteChange(
            "new post",
            "publish",
            "Siting a station on a roof",
            is_new=True,
            shown_on="/guide/siting/",
            seconds=120,
        ),
    ),
    GallerySite(
        "oscar",
        django_projects.oscar,
        [
            # Oscar's front page redirects to its catalogue.
            SamplePage("home", "/catalogue/", ".page .col-md-9"),
            SamplePage("article", "/guide/siting/", "#content_inner"),
            SamplePage("product", "/catalogue/rain-gauge_1/", ".product_page"),
            SamplePage("listing", "/catalogue/category/power_2/", ".page .col-md-9"),
            SamplePage("short", "/contact/", "#content_inner"),
        ],
        wsgi="shop/wsgi.py",
        change=SiteChange(
            "sold out",
            "sell_out",
            "Cup anemometer",
            is_new=False,
            shown_on="/catalogue/rain-gauge_1/",
            seconds=5,
        ),
    ),
    _layout_site(frameworks.bootstrap, "flex", ".primary"),
    _layout_site(frameworks.bootstrap, "grid", ".primary"),
    _layout_site(frameworks.bootstrap, "none", ".col-lg-8"),
    _layout_site(frameworks.tailwind, "flex", "main > div"),
    _layout_site(frameworks.tailwind, "grid", "main > div"),
    _layout_site(frameworks.tailwind, "none", ".max-w-3xl:first-child"),
]
