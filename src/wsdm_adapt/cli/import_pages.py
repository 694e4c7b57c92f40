"""`wsdm-adapt import pages`."""

from collections import defaultdict
from collections.abc import Mapping

import click

from wsdm_adapt.archive.sitemap import load_model
from wsdm_adapt.cli.common import config_option, counted, json_option, print_json
from wsdm_adapt.cli.importing import (
    encoding_option,
    force_option,
    reading,
    rebuild_cache,
    refuse_if_few_match,
    report_unmatched,
    with_examples,
)
from wsdm_adapt.config import Config
from wsdm_adapt.ingest.files import Tally
from wsdm_adapt.ingest.pages import read_pages
from wsdm_adapt.memory import killed_first
from wsdm_adapt.store import Database, open_store, overrides, pages, settings
from wsdm_adapt.store.overrides import Override
from wsdm_adapt.store.pages import PageRecord
from wsdm_adapt.text import PageText
from wsdm_adapt.text.attributes import decode_value, encode_value
from wsdm_adapt.text.titles import SiteName

_Values = dict[str, str | None]

_TITLES_SAMPLED = 1_000


@click.command("pages")
@click.argument("file")
@encoding_option
@force_option
@config_option
@json_option
@killed_first()
def command(file: str, encoding: str, force: bool, config: Config, as_json: bool) -> None:
    """Import JSON Lines with the keys url, title, text and links, and attributes such as price.

    FILE may be gzipped, or - for standard input. A line with text or links replaces what was read
    of its page. A title or an attribute lasts until a line gives it as null.
    """
    model = load_model(config)
    unmatched, ignored = Tally(), Tally()
    records: dict[str, PageRecord] = {}
    given: defaultdict[str, _Values] = defaultdict(dict)
    with reading([file], encoding) as [source]:
        for page, text, values in read_pages(source, model, unmatched, ignored):
            node_id = model.node_ids[page.node]
            given[node_id] |= values
            if text is not None:
                records[node_id] = PageRecord.of(node_id, text)
    refuse_if_few_match(file, len(given), unmatched, force)
    with open_store(config) as db, db.transaction():
        revision = settings.revision(db, pages.PAGES)
        changed = _store(db, records, given)
        has_new_text = settings.revision(db, pages.PAGES) != revision
    del records  # The rebuild needs the memory.
    if has_new_text:
        rebuild_cache(config, model)
    if ignored.count:
        message = f"Ignored {counted(ignored.count, 'bad value')}{with_examples(ignored)}."
        click.echo(message, err=True)
    if as_json:
        print_json(
            {
                "pages": len(given),
                "changed": changed,
                "unmatched": unmatched.count,
                "unmatched_examples": unmatched.examples(),
            }
        )
        return
    click.echo(f"Read {counted(len(given), 'page')}: {changed:,} new or changed.")
    report_unmatched(unmatched, "line")


def _store(db: Database, records: dict[str, PageRecord], given: Mapping[str, _Values]) -> int:
    """Store the pages and their overrides, and return how many pages either has changed."""
    known = pages.headings(db)[0]
    titles = {id: str(decode_value(title)) for id in given if (title := given[id].get("title"))}
    for node_id in titles.keys() - known.keys() - records.keys():
        # Until the page is read, its title's words are all that can be compared with others'.
        records[node_id] = PageRecord.of(node_id, PageText(titles[node_id]))
    known |= {id: PageText(record.title, record.language) for id, record in records.items()}
    for node_id, title in _without_site_name(titles, known).items():
        given[node_id]["title"] = encode_value(title) if title else None

    stored, now = {row[:2]: row.value for row in overrides.read(db)}, overrides.now()
    rows = [Override(id, name, value, now) for id in given for name, value in given[id].items()]
    changed = {row.page for row in rows if row.value != stored.get(row[:2])}
    overrides.save(db, rows)
    pages.save(db, (records[id] for id in records if id in changed))
    return len(changed) + pages.save(db, (records[id] for id in records if id not in changed))


def _without_site_name(titles: Mapping[str, str], known: Mapping[str, PageText]) -> dict[str, str]:
    """Return the titles less what most of the site's have, since an export may have that too."""
    by_language = defaultdict(list)
    for node_id, page in known.items():
        if title := titles.get(node_id, page.title):
            by_language[page.language].append(title)
    everywhere = [title for each in by_language.values() for title in each]
    names = {
        language: SiteName(sample[:: len(sample) // _TITLES_SAMPLED + 1])
        for language, each in by_language.items()
        if (sample := each if len(each) > 2 else everywhere)
    }
    return {id: names[known[id].language].remove_from(title) for id, title in titles.items()}
