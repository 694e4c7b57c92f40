"""Judge where the block lands on other people's sites, and exit with 1 after a miss."""

import argparse
import sys
from fnmatch import fnmatch
from pathlib import Path

from gallery.adoption import find_programs
from gallery.changes import judge_change
from gallery.contact_sheet import write_contact_sheet
from gallery.sites import SITES, GallerySite
from gallery.visits import WIDTHS, PlacementVerdict, judge_site
from gallery.workspace import DEFAULT_FOLDER, GalleryError, Workspace


def main(sites: list[GallerySite] = SITES) -> int:
    """Run the command line on these sites, and return its exit status."""
    parser = argparse.ArgumentParser("python -m gallery", description=__doc__)
    parser.epilog = f"Sites: {', '.join(site.name for site in sites)}."
    parser.add_argument("names", nargs="*", metavar="SITE", help="a name, or a pattern with *")
    parser.add_argument("--product", type=Path, help="the checkout or environment to judge")
    parser.add_argument("--work", type=Path, default=DEFAULT_FOLDER, help="where sites are built")
    parser.add_argument("--sheet", type=Path, help="the contact sheet, by default in --work")
    options = parser.parse_args()
    for pattern in options.names:
        if not any(fnmatch(site.name, pattern) for site in sites):
            parser.error(f"No site is called {pattern}. {parser.epilog}")
    patterns = options.names or ["*"]
    chosen = [site for site in sites if any(fnmatch(site.name, each) for each in patterns)]
    try:
        programs, workspace = find_programs(options.product), Workspace(options.work)
    except (GalleryError, OSError) as error:
        parser.error(str(error))

    print(_table_row("Site", "Page", [f"{width} px" for width in WIDTHS], "Faults"))
    rows, other_misses = [], 0
    for site in chosen:
        try:
            rows.append(judge_site(site, workspace, programs))
            _print_site(site, rows[-1])
            for verdict in (
                judge_change(site, site.change, workspace, programs) if site.change else ()
            ):
                marks = ["ok" if verdict.holds else "MISS", ""]
                print(_table_row(site.name, verdict.name, marks, verdict.seen), flush=True)
                other_misses += not verdict.holds
        except GalleryError as error:
            print(f"{site.name} could not be judged. {error}", file=sys.stderr)
            other_misses += 1
    if not rows:
        return 1
    sheet = options.sheet or workspace.folder / "contact-sheet.png"
    write_contact_sheet(rows, sheet)
    missed = {(each.site, each.page) for row in rows for each in row if each.faults}
    good_sites = len(rows) - len({name for name, _ in missed})
    good_pages = sum(map(len, rows)) // len(WIDTHS) - len(missed)
    print(
        f"\nPlaced well at both widths: {good_sites} of {len(chosen)} sites, "
        f"{good_pages} of {sum(len(site.pages) for site in chosen)} pages.\nContact sheet: {sheet}"
    )
    return int(good_sites < len(chosen) or other_misses > 0)


def _print_site(site: GallerySite, verdicts: list[PlacementVerdict]) -> None:
    for page in site.pages:
        own = [verdict for verdict in verdicts if verdict.page == page]
        marks = ["MISS" if verdict.faults else "ok" for verdict in own]
        faults = " | ".join(f"{v.width}: {'; '.join(v.faults)}" for v in own if v.faults)
        print(_table_row(site.name, page.kind, marks, faults), flush=True)


def _table_row(site: str, page: str, marks: list[str], faults: str) -> str:
    return f"{site:20}{page:11}{''.join(f'{mark:9}' for mark in marks)}{faults}".rstrip()


if __name__ == "__main__":
    sys.exit(main())
