"""The public data sets as sites, imported with the product's own commands."""

import argparse
import gzip
import json
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from lxml import etree

from wsdm_adapt.archive.archive import Archive, with_content
from wsdm_adapt.archive.content import build_corpus
from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.arrays import Ints, pack_strings, row_numbers
from wsdm_adapt.config import Config, load_config
from wsdm_adapt.evaluate.split import as_segment
from wsdm_adapt.goal.plugin import GoalArchive
from wsdm_adapt.goal.text.analysis import WordAnalyser
from wsdm_adapt.goal.text.lexicon import Lexicon, lexicon_of
from wsdm_adapt.history import Segment, Steps
from wsdm_adapt.ingest.files import InputFile
from wsdm_adapt.ingest.sessions import read_sessions
from wsdm_adapt.ingest.sitemap import write_urlset
from wsdm_adapt.model import Model
from wsdm_adapt.recommend.structure import read_structure
from wsdm_adapt.recommend.training import TrainingData
from wsdm_adapt.recommend.visits import PageSequences, page_nodes
from wsdm_adapt.store import open_store
from wsdm_adapt.store.traffic import Traffic, TrafficReader
from wsdm_adapt.text import Corpus

_MANUAL = Path("/usr/share/doc/python3.11/html")
_SMALL_SITE_PAGES = 300
_SMALL_SITE_SESSIONS = 500
_STEP_DAYS = 30


class Site(NamedTuple):
    config: Config
    sitemap: Model
    corpus: Corpus
    history: Segment
    # The later sessions, on which the site is judged.
    test: Segment

    def without_history(self) -> Self:
        return self._replace(history=self.sessions([]))

    def without_text(self) -> Self:
        return self._replace(corpus=Corpus.empty(self.sitemap.size))

    def without_links(self) -> Self:
        none = np.zeros(0, np.int32)
        links = {"link_source": none, "link_target": none, **pack_strings("link_text", [])}
        return self._replace(corpus=Corpus(self.corpus.to_bundle() | links))

    def sessions(self, rows: Iterable[int]) -> Segment:
        log = self.history.log(np.fromiter(rows, np.int64))
        return Segment.build(log, self.sitemap.size, indexed=False)

    def holding_out(self, count: int) -> Self:
        """The site with its newest `count` sessions in place of its test sessions."""
        cut = self.history.count - count
        later = self.sessions(range(cut, self.history.count))
        return self._replace(history=self.sessions(range(cut)), test=later)

    def for_validation(self) -> Self:
        return self.holding_out(min(self.history.count // 4, 3000))

    def past(self) -> TrainingData:
        model = with_content(self.sitemap, self.corpus)
        return TrainingData.of(self.history, Steps.empty(), read_structure(model, self.corpus))

    def archive(self, steps: Steps | None = None) -> Archive:
        log = self.history.log(np.arange(self.history.count))
        traffic = Traffic(log, log, steps or Steps.empty())
        return Archive.of(self.sitemap, self.corpus, traffic, extension=GoalArchive())

    def trails(self, sessions: Segment) -> list[list[int]]:
        """Those of two or more pages."""
        visits = PageSequences.of(sessions, page_nodes(self.sitemap))
        return visits.trails(visits.multi_page_rows())

    @property
    def lexicon(self) -> Lexicon:
        lexicon = lexicon_of(self.corpus)
        assert lexicon
        return lexicon


def as_steps(sessions: Segment) -> Steps:
    """What the site would have counted of these sessions, over a month, with no cookie."""
    source = np.roll(sessions.view_node, 1)
    source[sessions.view_ptr[:-1]] = -1
    day = row_numbers(sessions.view_ptr).astype(np.int64) * _STEP_DAYS // max(sessions.count, 1)
    moves, count = np.unique([source, sessions.view_node, day], axis=1, return_counts=True)
    return Steps(*moves.astype(np.int32), count.astype(np.int32), np.zeros(len(count), np.bool_))


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("work", type=Path, help="where to keep the imported sites between runs")
    parser.add_argument(
        "--validation", action="store_true", help="leave the test sessions out altogether"
    )
    return parser


def load_sites(options: argparse.Namespace) -> dict[str, Site]:
    data, work = options.data.resolve(), options.work
    wikispeedia = _from_files(data / "wikispeedia", work / "wikispeedia")
    nasa = _nasa(data / "logs" / "nasa-common.log.gz", work / "nasa")
    small = _small_site(wikispeedia, data / "wikispeedia", work / "small")
    sites = {
        "Wikispeedia": wikispeedia,
        "Shop": _from_files(data / "shop", work / "shop"),
        "NASA, no text": nasa.without_text(),
        "NASA, words from URLs": nasa,
        "Small Wikispeedia, no text": small.without_text(),
        "Small Wikispeedia": small,
    }
    if options.validation:
        return {name: site.for_validation() for name, site in sites.items()}
    return sites


def load_wikispeedia(options: argparse.Namespace) -> Site:
    site = _from_files(options.data.resolve() / "wikispeedia", options.work / "wikispeedia")
    return site.for_validation() if options.validation else site


def load_manual(options: argparse.Namespace) -> Site:
    """Debian's python3.11-doc: real pages, and no sessions."""
    folder = options.work / "manual"
    if is_new(folder):
        paths = sorted(path.relative_to(_MANUAL) for path in _MANUAL.rglob("*.html"))
        urls = (f"https://docs.example/{path}" for path in paths)
        (folder / "sitemap.xml").write_bytes(write_urlset(urls))
        run_command(folder, "index", _MANUAL)
    return open_site(folder)


def run_command(folder: Path, *words: object) -> None:
    program = Path(sys.executable).with_name("wsdm-adapt")
    subprocess.run([program, *map(str, words)], cwd=folder, check=True, stdout=sys.stderr)


def is_new(folder: Path) -> bool:
    """Makes the folder and its configuration, unless an earlier run has."""
    if folder.exists():
        return False
    folder.mkdir(parents=True)
    (folder / "adapt.toml").write_text('[site]\nsitemap = "sitemap.xml"\n')
    return True


def open_site(folder: Path, *, analysed: bool = True) -> Site:
    config = load_config(folder / "adapt.toml")
    sitemap = load_model(config)
    with open_store(config) as db:
        views = TrafficReader(sitemap).read_all(db).views
        corpus = build_corpus(db, sitemap, WordAnalyser(sitemap.sitemap_size) if analysed else None)
    history = Segment.build(views, sitemap.size, indexed=False)
    return Site(config, sitemap, corpus, history, Segment.empty(sitemap.size))


def _from_files(source: Path, folder: Path) -> Site:
    """The sitemap is sorted by URL first.

    The shop's lists its items as they first occur in the sessions, test sessions included. Left
    so, "listed side by side" would give answers away.
    """
    if is_new(folder):
        with gzip.open(source / "sitemap.xml.gz") as file:
            urls = sorted(each.text or "" for each in etree.parse(file).iter("{*}loc"))
        (folder / "sitemap.xml").write_bytes(write_urlset(urls))
        if (source / "pages.jsonl.gz").exists():
            run_command(folder, "import", "pages", source / "pages.jsonl.gz")
        run_command(folder, "import", "sessions", source / "train.csv.gz")
    site = open_site(folder)
    rows = read_sessions(InputFile(str(source / "test.csv.gz")), site.sitemap)
    return site._replace(test=as_segment(rows, site.sitemap))


def _nasa(log: Path, folder: Path) -> Site:
    """The log has no page text, so each page's text is the words of its URL, with no links."""
    if is_new(folder):
        origin = "https://nasa.example"
        run_command(
            folder, "import", "log", log, "--write-sitemap", "sitemap.xml", "--site", origin
        )
        run_command(folder, "import", "log", log)
        with (folder / "pages.jsonl").open("w") as file:
            for page in load_model(load_config(folder / "adapt.toml")).pages:
                words = " ".join(re.findall(r"[a-z]+|\d+", page.url.lower().removesuffix(".html")))
                print(json.dumps({"url": page.url, "title": words, "text": words}), file=file)
        run_command(folder, "import", "pages", "pages.jsonl")
    site = open_site(folder)
    moved = site.sessions(np.flatnonzero(np.diff(site.history.seen_ptr) > 1))
    return site._replace(history=moved).holding_out(moved.count // 2)


def _small_site(whole: Site, source: Path, folder: Path) -> Site:
    """The articles most like "Animal", and the parts of sessions that lie among them."""
    model = whole.sitemap
    centre = model.match_url("/wiki/Animal")
    assert centre is not None
    likeness = whole.corpus.vectors @ whole.corpus.vectors[centre.node]
    likeness = whole.corpus.vectors @ whole.corpus.vectors[np.argsort(-likeness)[:100]].mean(axis=0)
    nodes = np.sort(np.argsort(-likeness)[:_SMALL_SITE_PAGES])
    if is_new(folder):
        urls = (model.pages[node].origin + model.pages[node].url for node in nodes)
        (folder / "sitemap.xml").write_bytes(write_urlset(urls))
        run_command(folder, "import", "pages", source / "pages.jsonl.gz")
    place = np.full(model.size, -1, np.int32)
    place[nodes] = np.arange(len(nodes))
    site = open_site(folder)._replace(history=_inside(whole.history, place))
    count = site.history.count
    history = site.sessions(range(max(0, count - _SMALL_SITE_SESSIONS), count))
    return site._replace(history=history, test=_inside(whole.test, place))


def _inside(sessions: Segment, place: Ints) -> Segment:
    """The sessions with three or more pages that have a place, without their other pages."""
    log = sessions.log(np.arange(sessions.count))
    log = log._replace(node=place[log.node]).select(place[log.node] >= 0)
    size = int(place.max()) + 1
    inside = Segment.build(log, size, indexed=False)
    return Segment.build(
        inside.log(np.flatnonzero(np.diff(inside.seen_ptr) > 2)), size, indexed=False
    )
