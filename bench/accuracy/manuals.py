"""Manuals as sites on their first day, with their authors' "See also" links as the right answers.

Each "See also" section is cut out before the pages are indexed.
"""

import argparse
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urldefrag, urljoin

import numpy as np
from lxml import html

from bench.accuracy.sites import Site, is_new, open_site, run_command
from wsdm_adapt.ingest.sitemap import write_urlset

ORIGIN = "https://manual.example/"
LINKS = 5


class Source(NamedTuple):
    """Where a Debian package puts a manual, and the XPath of its "See also" sections."""

    package: str
    folder: str
    sections: str
    # The part of the folder that is taken for the site.
    part: str = ""
    # How much it counts in fitting: less if it has few answers, or is one part of a manual.
    weight: float = 1


_SPHINX = "//div[contains(concat(' ', @class, ' '), ' seealso ')]"
_HEADED = "//div[h2[normalize-space() = '{}']]"
_LIBREOFFICE = "libreoffice-help-de", "libreoffice/help", "//div[@class = 'relatedtopics']"
SOURCES = {
    "Python": Source("python3.11-doc", "doc/python3.11/html", _SPHINX),
    "PostgreSQL": Source(
        "postgresql-doc-15", "doc/postgresql-doc-15/html", _HEADED.format("See Also")
    ),
    "Git": Source("git-doc", "doc/git-doc", _HEADED.format("SEE ALSO")),
    "Django": Source("python-django-doc", "doc/python-django-doc/html", _SPHINX, weight=0.4),
    "Apache, French": Source(
        "apache2-doc",
        "doc/apache2-doc/manual",
        "//h3[. = 'Voir aussi']/following-sibling::ul[1]",
        "fr",
    ),
    "Calc, German": Source(*_LIBREOFFICE, "de/text/scalc", weight=0.4),
    "Writer, German": Source(*_LIBREOFFICE, "de/text/swriter", weight=0.4),
    "Basic, German": Source(*_LIBREOFFICE, "de/text/sbasic", weight=0.4),
    "SQLAlchemy": Source("python-sqlalchemy-doc", "doc/python-sqlalchemy-doc/html", _SPHINX),
    "GRASS": Source(
        "grass-doc",
        "doc/grass-doc/html",
        "//*[not(self::h2)][preceding-sibling::h2[1][normalize-space() = 'SEE ALSO']]",
    ),
    "Erlang": Source(
        "erlang-doc", "doc/erlang-doc", "//section[h3/@id = 'see-also']", "lib/stdlib-4.2", 0.4
    ),
    "Celery": Source("python-celery-doc", "doc/python-celery-doc/html", _SPHINX, weight=0.2),
    "SDL": Source("libsdl1.2-dev", "doc/libsdl1.2-dev/docs/html", _HEADED.format("See Also")),
    "Groonga, Japanese": Source(
        "groonga-doc", "doc/groonga-doc/ja/html", _SPHINX + " | //section[@id = 'see-also']"
    ),
}
# These had no part in fitting the weights, or in choosing the signals.
UNSEEN = ("Groonga, Japanese",)
# The targets are for the mean of these.
HEADLINE = ("Python", "PostgreSQL", "Git")


class Manual(NamedTuple):
    """An indexed manual, and by node the answers of each page that has any."""

    site: Site
    answers: dict[int, set[int]]
    # Only the answers that the cut page links to nowhere.
    unlinked: dict[int, set[int]]


def manual_arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("root", type=Path, help="/, or where `dpkg -x` has unpacked the packages")
    parser.add_argument("work", type=Path, help="where to keep the indexed manuals between runs")
    return parser


def load_manual(name: str, root: Path, work: Path) -> Manual:
    source = SOURCES[name]
    pages = root / "usr/share" / source.folder
    if not any((pages / source.part).rglob("*.html")):
        raise SystemExit(f"{pages / source.part} has no pages. They are in {source.package}.")
    folder = work / f"see-also-{name.partition(',')[0].lower()}"
    if is_new(folder):
        _cut_and_index(source, pages, folder)
    site = open_site(folder, analysed=False)
    nodes = {ORIGIN + page.url.lstrip("/"): page.node for page in site.sitemap.pages}

    def by_node(links: dict[str, list[str]]) -> dict[int, set[int]]:
        return {nodes[url]: {nodes[each] for each in to} for url, to in links.items() if to}

    return Manual(site, *map(by_node, json.loads((folder / "answers.json").read_text())))


def _cut_and_index(source: Source, pages: Path, folder: Path) -> None:
    files = sorted(path for path in (pages / source.part).rglob("*.html") if not path.is_symlink())
    urls = {ORIGIN + quote(path.relative_to(pages).as_posix()): path for path in files}
    answers, unlinked = {}, {}
    for url, path in urls.items():
        tree = html.parse(path)
        base = urljoin(url, tree.xpath("string(//base/@href)"))
        sections = tree.xpath(source.sections)
        answers[url] = sorted((_targets(sections, base) & urls.keys()) - {url})
        # LibreOffice's pages redirect a browser that has no scripts.
        for section in *sections, *tree.xpath("//head/noscript"):
            section.drop_tree()
        if answers[url]:
            unlinked[url] = sorted(set(answers[url]) - _targets([tree.getroot()], base))
        copy = folder / "html" / path.relative_to(pages)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(html.tostring(tree, include_meta_content_type=True))
    (folder / "answers.json").write_text(json.dumps([answers, unlinked]))
    (folder / "sitemap.xml").write_bytes(write_urlset(urls))
    run_command(folder, "index", "html")


def _targets(elements: Iterable[html.HtmlElement], base: str) -> set[str]:
    hrefs = {href.partition("#")[0] for each in elements for href in each.xpath(".//a/@href")}
    return {urldefrag(urljoin(base, href)).url for href in hrefs}


def recalls(manual: Manual, block_of: Callable[[int], Iterable[int]]) -> tuple[float, float]:
    """Return recall@5 of all answers and of unlinked ones, each as the mean over pages."""
    blocks = {node: set(block_of(node)) for node in manual.answers}

    def recall(answers: dict[int, set[int]]) -> float:
        found = [len(blocks[node] & each) / min(len(each), LINKS) for node, each in answers.items()]
        return float(np.mean(found)) if found else np.nan

    return recall(manual.answers), recall(manual.unlinked)
