"""`wsdm-adapt build`: writes each page's page-level block into a static site's files."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import quote

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.built_folder import (
    is_html,
    replace_file,
    update_compressed_copies,
    walk,
)
from wsdm_adapt.cli.common import config_option, counted, json_option, print_json, progress
from wsdm_adapt.cli.importing import store_pages
from wsdm_adapt.cli.skipped import Skipped
from wsdm_adapt.config import Config, import_functions
from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.block.cards import STYLESHEET
from wsdm_adapt.engine.block.maker import BlockMaker
from wsdm_adapt.engine.block.markup import renderer, with_cards_stylesheet
from wsdm_adapt.engine.block.placement import Placement
from wsdm_adapt.engine.block.rules import check_rules
from wsdm_adapt.engine.reader import Reader
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.http.csp import allows_own_stylesheet
from wsdm_adapt.http.outcomes import SKIPPED, Served, Skip
from wsdm_adapt.http.scanner import Findings
from wsdm_adapt.http.splicing import Splitter
from wsdm_adapt.ingest.crawl import PageSource, read_site
from wsdm_adapt.ingest.crawl.sources import FolderSite
from wsdm_adapt.model import Model, Page
from wsdm_adapt.parallel import forks_allowed
from wsdm_adapt.places import Place
from wsdm_adapt.store import open_store, settings
from wsdm_adapt.store.pages import PageRecord
from wsdm_adapt.text import PageText
from wsdm_adapt.text.built_blocks import mark_as_built, without_built_blocks

_EXAMPLES = 5
_WRITERS = 4
# It is not under _adapt/, since GitHub Pages by default publishes no folder with such a name.
_STYLESHEET = "wsdm-adapt-cards.css"
_STYLESHEET_START = b"/* wsdm-adapt"


@click.command("build")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@config_option
@json_option
def command(folder: Path, config: Config, as_json: bool) -> None:
    """Write blocks into the HTML files of FOLDER, a static site.

    Each page gets the block that is the same for everyone, so the site needs no Python server.
    Running it again replaces the blocks, and no other byte is changed.
    """
    # A bad template or rule should fail before the pages are read, and not after.
    renderer(config)
    check_rules(config)
    build = FolderBuild(config, folder)
    try:
        build.run()
    except OSError as error:
        raise AdaptError(f"{error.filename or folder}: {error.strerror}.") from None
    blocks, changed = build.counts["blocks"], build.counts["changed"]
    stale = [str(copy) for copy in build.stale_copies]
    if as_json:
        report = {"blocks": blocks, "changed": changed, "stale_copies": stale}
        print_json(report | build.skipped.as_json())
        return
    click.echo(f"Blocks are in {counted(blocks, 'page')}. Changed {counted(changed, 'file')}.")
    for line in build.skipped.lines():
        click.echo(line)
    if stale:
        click.echo(
            f"Left {counted(len(stale), 'compressed file')} that could not be brought up to date,"
            f" such as {', '.join(stale[:_EXAMPLES])}. Compress the pages again."
        )
    if config.path.resolve().is_relative_to(folder.resolve()):
        click.echo(f"The folder holds {config.path.name}. Do not publish that, or the store.")


def split_at_place(places: Sequence[Place], html: bytes) -> tuple[int | None, Findings]:
    """Return the offset at which the middleware would put the block, and what else it would see."""
    splitter = Splitter(places)
    before, after = splitter.feed(html, True)
    return None if after is None else len(before), splitter.findings


class FolderBuild:
    """One run over a folder. Every block is made before the first file is changed."""

    def __init__(self, config: Config, root: Path) -> None:
        self.counts: Counter[str] = Counter()
        self.skipped = Skipped()
        self.stale_copies: list[Path] = []
        self._config = config
        self._root = root.resolve()

    def run(self) -> None:
        model = load_model(self._config)
        folder = FolderSite(self._root, model)
        files = dict(self._find_files(model, folder))
        self._index(model, folder, [page for page, file in files.items() if is_html(file)])
        stylesheet = quote(os.fsencode(f"{folder.prefix}/{_STYLESHEET}"))
        insertions = self._make_blocks(model, files, stylesheet)
        self._write_stylesheet(is_needed=bool(insertions) and self._config.block.has_cards)
        self.counts["blocks"] = len(insertions)
        # Any other file may have been a page of an earlier sitemap, and still have its block.
        found = (Path(entry) for entry in walk(self._root) if entry.is_file(follow_symlinks=False))
        others = [file for file in found if file.suffix.lower() in ("", ".html", ".htm")]
        # A file system may flush each file that replaces another, and those waits can overlap.
        with ThreadPoolExecutor(_WRITERS) as pool:
            every = dict.fromkeys([*insertions, *others])
            for is_changed, stale in pool.map(_write, every, map(insertions.get, every)):
                self.counts["changed"] += is_changed
                self.stale_copies += stale

    def _find_files(self, model: Model, folder: FolderSite) -> Iterator[tuple[Page, Path]]:
        is_private = self._config.privacy.is_private and import_functions(self._config).is_private
        for page in model.pages:
            if page.node < 0 or (file := folder.file_of(page)) is None:
                self.skipped.add(page.url, "no such file")
            elif is_private and is_private(page.path.decode(errors="replace"), {}):
                self.skipped.add(page.url, "[privacy] is_private")
            else:
                yield page, file

    def _index(self, model: Model, folder: FolderSite, pages: list[Page]) -> None:
        """Store the pages' titles, words and links, as `index` does."""

        def keep(page: Page, text: PageText) -> PageRecord:
            return PageRecord.of(model.node_ids[page.node], text)

        source, records = PageSource(model, folder.get, folder=folder), []
        with progress("Reading", len(pages)) as advance, forks_allowed():
            for _, result in read_site(source, pages, keep, self._config.selectors):
                advance(1)
                if not isinstance(result, AdaptError):
                    records.append(result)
        if not records:
            raise self.skipped.as_error(f"Is {self._root} the folder of the sitemap's pages?")
        store_pages(self._config, model, records)

    def _make_blocks(
        self, model: Model, files: dict[Page, Path], stylesheet: str
    ) -> dict[Path, tuple[int, bytes]]:
        """Return, by real path, the offset and the HTML of each block that is to be written."""
        config = self._config
        with open_store(config) as db:
            if settings.is_switched_off(db):
                for listed in files:
                    self.skipped.add(listed.url, SKIPPED[Skip.SWITCHED_OFF])
                return {}
        reader = Reader(config, time.time)
        snapshot, maker = reader.read(), BlockMaker(config, reader.policy)
        places_on = partial(Placement(config).candidates, snapshot.corpus)
        scans = {
            page: split_at_place(places_on(page), without_built_blocks(file.read_bytes()))
            for page, file in files.items()
            if is_html(file)
        }
        public = (page for page in files if not (page in scans and scans[page][1].noindex))
        withdrawn = snapshot.withdrawn | _nodes_off(snapshot.model, public)
        snapshot = snapshot.with_offerable(snapshot.offerable.with_withdrawn(withdrawn))

        insertions: dict[Path, tuple[int, bytes]] = {}
        # A file that several pages share through symlinks gets the block of the one that it is.
        real = {page: files[page].resolve() for page in scans}
        for listed in sorted(scans, key=lambda page: files[page] != real[page]):
            file, (offset, findings) = real[listed], scans[listed]
            page = snapshot.model.page(listed.id)
            if not file.is_relative_to(self._root):
                self.skipped.add(listed.url, "a symlink leads out of the folder")
            elif offset is None:
                self.skipped.add(listed.url, SKIPPED[findings.refusal or Skip.NO_PLACE])
            elif page and file not in insertions:
                visitor = Visitor.after(snapshot.model, [page], config.block.links)
                block = maker.block(snapshot, visitor)
                if block.html:
                    html = self._fitted(maker, block, page, findings, stylesheet)
                    insertions[file] = (
                        offset,
                        mark_as_built(html, is_default=not config.block.template),
                    )
                else:
                    why = Served.WITHHELD if config.block.shadow else Served.NOTHING_TO_RECOMMEND
                    self.skipped.add(page.url, SKIPPED[why])
        return insertions

    def _fitted(
        self, maker: BlockMaker, block: Block, page: Page, findings: Findings, stylesheet: str
    ) -> bytes:
        """Return the block's HTML for a page with this <base> and this Content Security Policy."""
        origin = page.origin if findings.has_base else ""
        if findings.has_base:
            block = maker.with_origin(block, origin)
        if not self._config.block.has_cards:
            return block.html
        if allows_own_stylesheet(findings.security_policies) and (origin or not findings.has_base):
            return with_cards_stylesheet(block.html, origin + stylesheet)
        return maker.as_list(block).html

    def _write_stylesheet(self, *, is_needed: bool) -> None:
        """Write the stylesheet of cards before any page links to it, or remove an earlier one."""
        file = self._root / _STYLESHEET
        held = file.read_bytes() if file.is_file() else None
        if file.is_symlink() or not (held is None or held.startswith(_STYLESHEET_START)):
            if is_needed:
                raise AdaptError(f"{file} is not the stylesheet that build writes. Move it away.")
        elif is_needed and held != STYLESHEET:
            file.write_bytes(STYLESHEET)
            self.stale_copies += update_compressed_copies(file, STYLESHEET)
        elif held and not is_needed:
            file.unlink()


def _write(file: Path, insertion: tuple[int, bytes] | None) -> tuple[bool, list[Path]]:
    """Give a file this block or none. Return whether it changed, and its copies that are stale."""
    old = file.read_bytes()
    new = without_built_blocks(old)
    if insertion:
        offset, block = insertion
        new = new[:offset] + block + new[offset:]
    if is_changed := new != old:
        replace_file(file, new)
    return is_changed, update_compressed_copies(file, new) if insertion or is_changed else []


def _nodes_off(model: Model, pages: Iterable[Page]) -> frozenset[int]:
    """Return the nodes of all other pages, among them those that only the middleware can serve."""
    ids = {page.id for page in pages}
    found = enumerate(map(model.page_of, range(model.size)))
    return frozenset(node for node, page in found if page and page.id not in ids)
