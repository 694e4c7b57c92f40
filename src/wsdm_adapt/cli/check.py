"""`wsdm-adapt check`."""

import logging
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal

import click

from wsdm_adapt.archive.source import memory_advice
from wsdm_adapt.cli.common import config_path_option, counted, json_option, print_json, progress
from wsdm_adapt.cli.diagnosis import BlockKind, Diagnosis, Examiner
from wsdm_adapt.cli.index import load_model_through, read_from_app
from wsdm_adapt.cli.rule_warnings import rule_warnings
from wsdm_adapt.config import Config, import_functions, load_config
from wsdm_adapt.config.goal_patterns import GoalPattern
from wsdm_adapt.engine.block.markup import renderer
from wsdm_adapt.engine.block.page_traits import is_action, url_filter
from wsdm_adapt.engine.block.rules import check_rules
from wsdm_adapt.engine.block.translation import Translator
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.engine.experiment import Experiment
from wsdm_adapt.engine.outcome_advice import outcome_advice
from wsdm_adapt.engine.policy.sources import Definition
from wsdm_adapt.errors import AdaptError, did_you_mean
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.ingest.crawl import open_source
from wsdm_adapt.ingest.fetch import origin_of
from wsdm_adapt.middleware.metrics import require_metrics_extra
from wsdm_adapt.model import Model, Page
from wsdm_adapt.places import MARKER, names_needed
from wsdm_adapt.store import cache_folder, open_store, settings
from wsdm_adapt.store import pages as stored_pages
from wsdm_adapt.text.versions import find_versions

_EXAMPLES = 5
_PAGES_FOR_THE_POLICY = 20
_URLS_FOR_A_HINT = 5000
_LOCK_WAIT_SECONDS = 10
_SITEMAP_WAIT_SECONDS = 5
# A place that is on a page whenever its name is.
_ONE_NAME = re.compile(rf"[#.]?[\w-]+|{MARKER}")

# "ok" is for what was tested and passed, and "note" for what could not be tested.
Level = Literal["ok", "note", "warning", "error"]


@dataclass
class Finding:
    """One line of the report, with the pages that it is about."""

    level: Level
    topic: str
    message: str
    pages: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        line = f"{self.level:8}{self.topic}: {self.message}"
        examples = self.pages[:_EXAMPLES] + (["..."] if len(self.pages) > _EXAMPLES else [])
        return f"{line}\n{'':10}{', '.join(examples)}" if examples else line


class CheckReport(logging.Handler):
    """Collects findings by topic. A warning that is logged during a check is one too."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.all: list[Finding] = []
        self._topic = ""

    @property
    def has_errors(self) -> bool:
        return any(each.level == "error" for each in self.all)

    def passed(self, message: str) -> None:
        """Add an "ok", unless the topic has had a warning or an error."""
        if all(each.topic != self._topic or each.level in ("ok", "note") for each in self.all):
            self.add("ok", message)

    def add(self, level: Level, message: str, pages: Sequence[Page] = ()) -> None:
        if all(message != each.message for each in self.all):
            self.all.append(Finding(level, self._topic, message, [page.url for page in pages]))

    def emit(self, record: logging.LogRecord) -> None:
        self.add("warning", record.getMessage())

    @contextmanager
    def about(self, topic: str) -> Iterator[None]:
        self._topic, log = topic, logging.getLogger("wsdm_adapt")
        log.addHandler(self)
        log.propagate = False
        try:
            yield
        except AdaptError as error:
            self.add("error", str(error))
        finally:
            log.removeHandler(self)
            log.propagate = True


@click.command()
@click.option("--url", help="The running site, to browse as a visitor would.")
@click.option(
    "--pages",
    type=click.IntRange(min=1),
    default=200,
    show_default=True,
    help="The most pages to fetch with --url.",
)
@config_path_option
@json_option
def command(url: str | None, pages: int, path: Path, as_json: bool) -> None:
    """Validate the configuration, sitemap, policy and store. With --url, test the running site."""
    if url and not origin_of(url):
        raise click.BadParameter(
            "must be an address such as http://localhost:8000", param_hint="--url"
        )
    findings, config = CheckReport(), None
    with findings.about("configuration"):
        config = load_config(path)
        renderer(config)
        Translator(config)
        check_rules(config)
        if config.metrics.token:
            require_metrics_extra(config)
        _check_functions(findings, config)
        findings.passed(f"{config.path} is valid.")
    if config:
        _check_parts(findings, config, url, pages)
    if as_json:
        print_json({"ok": not findings.has_errors, "findings": list(map(asdict, findings.all))})
    else:
        click.echo("\n".join(map(str, findings.all)))
    if findings.has_errors:
        raise SystemExit(1)


def _check_functions(findings: CheckReport, config: Config) -> None:
    try:
        import_functions(config)
    except AdaptError:
        raise
    except Exception as error:
        findings.add(
            "warning",
            "A function that it names was not checked, as its module fails to import outside the"
            f" site ({type(error).__name__}). That is usual for one that uses Django's models.",
        )


def _check_parts(findings: CheckReport, config: Config, url: str | None, most: int) -> None:
    is_off = False
    with findings.about("store"):
        is_off = _check_store(findings, config)
    if not (findings.has_errors or is_off):
        with findings.about("traffic"), open_store(config, create=False) as db:
            if advice := outcome_advice(config, db, time.time()):
                findings.add("warning", advice)
    with findings.about("sitemap"):
        model = _check_sitemap(findings, config, url)
    with findings.about("policy"):
        Definition.read(config).compile(config)
        experiment = Experiment(config, time.time) if config.experiment else None
    if findings.has_errors:
        return
    with findings.about("policy"), Engine.open(config) as engine:
        if experiment:
            experiment.activate(engine.snapshot)
        _check_policy(findings, engine, model.pages)
    if findings.has_errors:
        return
    with findings.about("memory"), open_store(config, create=False) as db:
        if advice := memory_advice(config, db, engine.snapshot.archive):
            findings.add("warning", advice)
    with findings.about("patterns"):
        _check_patterns(findings, config, model.pages)
    with findings.about("rules"):
        for warning in rule_warnings(engine.snapshot.offerable):
            findings.add("warning", warning)
    with findings.about("titles"):
        _check_titles(findings, engine)
    if url:
        with findings.about("site"):
            _browse(findings, engine, Examiner(engine, url, is_off=is_off), most)
        return
    if config.block.place:
        with findings.about("place"):
            _check_place(findings, config)
    with findings.about("site"):
        findings.add("note", "No page was fetched. Give --url to see whether pages get a block.")


def _check_sitemap(findings: CheckReport, config: Config, url: str | None) -> Model:
    """Report on the sitemap, and return it. The store's copy does not show that it still loads."""
    name, is_copy = config.site.sitemap, config.site.sitemap_is_in_app
    if not url:
        model = newest = load_model_through(config, None)
    else:
        with open_source(url, lambda get: load_model_through(config, get)) as site:
            model = newest = site.model
            try:
                newest, is_copy = read_from_app(config, site.get, {}) if is_copy else model, False
            except AdaptError as error:
                findings.add("warning", f"The site does not give its sitemap now. {error}")
    pages = counted(len(newest.pages), "page")
    if is_copy:
        findings.add("note", f"{name} listed {pages} when the site last stored a copy.")
    else:
        findings.add("ok", f"{name} lists {pages}.")
    return model


def _check_policy(findings: CheckReport, engine: Engine, pages: Sequence[Page]) -> None:
    """Run the policy for visitors who start on a few pages. Its failures arrive as warnings."""
    name, tried = ", ".join(engine.config.policy.use), _spread(pages, _PAGES_FOR_THE_POLICY)
    offers = sum(bool(engine.recommend([page.origin + page.url])) for page in tried)
    among = f"of the {counted(len(tried), 'page')} tried"
    if offers:
        findings.passed(f"{name} loads, and offers links on {offers} {among}.")
    else:
        findings.add("note", f"{name} offers no link to a visitor who starts on any {among}.")


def _check_store(findings: CheckReport, config: Config) -> bool:
    """Report on the store, and return whether adapting is switched off."""
    with open_store(config, create=False, wait_seconds=_LOCK_WAIT_SECONDS) as db:
        if db.exists:
            with db.transaction():
                db.execute("UPDATE revisions SET revision = revision WHERE name = ''")
        elif not os.access(folder := Path(db.name).parent, os.W_OK | os.X_OK):
            raise AdaptError(f"{db.name} cannot be made: {folder} is missing or not writable.")
        findings.add("ok", f"{db.name} can be {'written' if db.exists else 'made'} by this user.")
        for warning in db.warnings():
            findings.add("warning", warning)
        if is_off := settings.is_switched_off(db):
            findings.add("warning", "Adapting is switched off.")
    cache = cache_folder(config)
    if not os.access(next(each for each in (cache, *cache.parents) if each.exists()), os.W_OK):
        findings.add("warning", f"{cache} is not writable, so workers cannot share their arrays.")
    return is_off


def _check_patterns(findings: CheckReport, config: Config, pages: Sequence[Page]) -> None:
    editorial, urls = config.editorial, [page.url for page in pages]
    patterns_by_key = {
        "[block] skip": config.block.skip,
        "[editorial] exclude": editorial.exclude,
        "[editorial] allow": editorial.allow,
        "[rules]": list(config.rules),
        "[editorial] boost": list(editorial.boost),
        "[editorial] pin": list(chain(editorial.pin, *editorial.pin.values())),
    }
    for goal in config.goal.pages:
        if GoalPattern.parse(goal).method:
            counts = "for the page that it is sent from"
        elif not any(map(compile_page_globs([goal]), urls)):
            counts = "as a goal outside the sitemap"
        else:
            continue
        hint = did_you_mean(goal, urls[:_URLS_FOR_A_HINT]) if goal.startswith("/") else ""
        untested = "Whether the site has it was not tested."
        findings.add("note", f"[goal] pages: {goal!r} counts {counts}. {untested}{hint}")
    for key, patterns in patterns_by_key.items():
        for pattern in patterns:
            if pattern in config.unlisted.pages and pattern in editorial.pin:
                continue
            if not any(map(compile_page_globs([pattern]), urls)):
                hint = did_you_mean(pattern, urls[:_URLS_FOR_A_HINT])
                findings.add("warning", f"{key}: {pattern!r} fits no page in the sitemap.{hint}")


def _check_titles(findings: CheckReport, engine: Engine) -> None:
    sitemap, titles = engine.snapshot.archive.sitemap, engine.snapshot.corpus.titles
    model = engine.snapshot.model
    # The others are never read or offered.
    may_ask = url_filter(engine.config)
    pages = [page for page in sitemap.pages if page.node >= 0 and may_ask(page.url)]
    if untitled := [page for page in pages if not titles[page.node]]:
        message = (
            f"No title has been learned for {counted(len(untitled), 'page')}, so the sitemap or"
            " the URL gives one. `wsdm-adapt index` reads them."
        )
        findings.add("warning", message, untitled)
    versions = find_versions({page.node: page.url for page in sitemap.pages})
    namesakes = defaultdict(list)
    for page in pages:
        title, language = model.titles[page.node].casefold(), model.languages[page.node]
        namesakes[title, language, page.origin, versions.get(page.node)].append(page)
    if shared := [page for group in namesakes.values() if len(group) > 1 for page in group]:
        message = (
            f"{counted(len(shared), 'page')} share a title, and a block shows only one of each."
        )
        findings.add("warning", message, shared)
    elif pages and not untitled:
        findings.add("ok", "Every page is offered under a title of its own.")


def _check_place(findings: CheckReport, config: Config) -> None:
    """Look for the owner's place in the pages that have been read."""
    place, selector = config.block.place or "", config.block.selector
    needs = names_needed(selector) if selector else [{MARKER}]
    read = fit = may_fit = 0
    with open_store(config, create=False) as db:
        for outline in filter(None, stored_pages.outlines(db)):
            read += 1
            has_names = any(names.issubset(outline.names) for names in needs)
            if selector and outline.selector == selector:
                fit += bool(outline.selected)
            elif _ONE_NAME.fullmatch(place):
                fit += has_names
            else:
                may_fit += has_names
    if fit:
        found = f"[block] place = {place!r} is on {fit:,} of the {counted(read, 'page')} read."
        findings.add("ok" if fit == read else "note", found)
        return
    if may_fit or not read:
        advice = "Run `wsdm-adapt index` and check again, or give --url."
        findings.add("warning", f"[block] place = {place!r} has not been tried on a page. {advice}")
        return
    is_word = selector not in ("", place) and not place.startswith("#")
    hint = f" A bare word is an id; for a tag, write 'body {place}'." if is_word else ""
    raise AdaptError(
        f"{config.path}: [block] place = {place!r} is on none of the {counted(read, 'page')} that"
        f" have been read, so none would get a block.{hint} If the pages have changed since, run"
        " `wsdm-adapt index` again."
    )


def _browse(findings: CheckReport, engine: Engine, examiner: Examiner, most: int) -> None:
    config, snapshot = engine.config, engine.snapshot
    # Fetching an action, such as /logout, would do something.
    listed = [page for page in snapshot.archive.sitemap.pages if not is_action(page.url)]
    chosen = _spread(listed, most)
    by_diagnosis: defaultdict[Diagnosis, list[Page]] = defaultdict(list)
    # A worker reads a sitemap that is not a file only after its first request.
    pauses = 0 if config.resolve(config.site.sitemap).is_file() else _SITEMAP_WAIT_SECONDS
    with progress("Browsing", len(chosen)) as advance:
        for page in chosen:
            while (diagnosis := examiner.examine(page)).missed_the_middleware and pauses:
                pauses -= 1
                time.sleep(1)
            by_diagnosis[diagnosis].append(page)
            advance(1)
    has_blocks = any(diagnosis.kind is not BlockKind.NONE for diagnosis in by_diagnosis)
    for diagnosis, pages in sorted(by_diagnosis.items(), key=lambda item: -len(item[1])):
        kind, why = diagnosis
        message = f"{len(pages):,} of {counted(len(chosen), 'page')} had {kind.value}. {why}"
        if kind is BlockKind.PERSONAL:
            findings.add("note" if why else "ok", message.strip())
        elif has_blocks and diagnosis.is_to_be_expected:
            findings.add("ok", message, pages)
        else:
            findings.add(
                "warning" if has_blocks or config.block.shadow else "error", message, pages
            )


def _spread(pages: Sequence[Page], most: int) -> list[Page]:
    count = min(most, len(pages))
    return [pages[number * len(pages) // count] for number in range(count)]
