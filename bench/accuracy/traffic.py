"""blend under simulated traffic to a real manual: new pages, utility pages, floods and crawlers.

Simulated visitors start on a page and move along its links or to pages on the same subject.
Each figure is taken with the bundled weights, and again after `train`.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from bench.accuracy.blend import print_row
from bench.accuracy.manuals import LINKS, ORIGIN, Manual, load_manual, manual_arguments
from bench.accuracy.sites import Site, is_new, open_site, run_command
from wsdm_adapt.arrays import pointers, row_numbers
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.evaluate.replay import policy_recommender
from wsdm_adapt.history import Segment, ViewLog
from wsdm_adapt.ingest.sitemap import write_urlset
from wsdm_adapt.recommend.training import train

VISITS = 8000
_NEW_SHARE = 0.1
_SECOND = 1_000_000
_START = 1_700_000_000 * _SECOND
_UTILITY_PAGES = {
    "a.html": "<h1>Sign in</h1><form><input name=user><input type=password></form>",
    "b.html": "<h1>Contact</h1><p>Write to us.<form><textarea></textarea></form>",
    "c.html": "<h1>Privacy</h1>"
    + "<p>We keep personal data only as long as the law allows, and never sell it. " * 30,
}

Trails = list[list[int]]
Blocks = dict[int, list[int]]


def simulated_trails(site: Site, count: int, absent: Sequence[int] = ()) -> Trails:
    """Return visits that never touch the `absent` pages."""
    random, corpus = np.random.default_rng(0), site.corpus
    appeal = random.pareto(1.5, corpus.size) + 0.3
    appeal[list(absent)] = 0
    moves = np.maximum(corpus.vectors @ corpus.vectors.T, 0) ** 3 + 1e-4
    moves[corpus.link_source, corpus.link_target] += 0.2
    np.fill_diagonal(moves, 0)
    moves, starts = (moves * appeal).cumsum(axis=1), appeal.cumsum()
    trails = []
    for _ in range(count):
        trail = [int(starts.searchsorted(random.random() * starts[-1]))]
        for _ in range(random.geometric(0.4)):
            trail.append(int(moves[trail[-1]].searchsorted(random.random() * moves[trail[-1], -1])))
        trails.append(trail)
    return trails


def with_trails(site: Site, trails: Trails, flood: Trails | None = None) -> Site:
    """Return the site with these visits, at a person's pace, and then a flood in one second."""
    every = trails + (flood or [])
    ptr = pointers(np.array(list(map(len, every))))
    session = row_numbers(ptr).astype(np.int64)
    step = np.arange(len(session)) - ptr[session]
    paced = 600 * _SECOND * session + 20 * _SECOND * step
    rushed = 600 * _SECOND * len(trails) + 4000 * (session - len(trails)) + 2000 * step
    time = _START + np.where(session < len(trails), paced, rushed)
    log = ViewLog(session, time, np.concatenate(every).astype(np.int32), np.zeros(len(time), bool))
    return site._replace(history=Segment.build(log, site.sitemap.size, indexed=False))


def blocks_of(site: Site, weights: str | None = None) -> Blocks:
    engine = Engine.from_archive(site.config, site.archive(), weights)
    recommend = policy_recommender(engine, LINKS)
    return {page.node: recommend([page.node]) for page in site.sitemap.pages}


def before_and_after_training(site: Site) -> Iterator[Blocks]:
    yield blocks_of(site)
    yield blocks_of(site, train(site.past(), None).weights)


def share_with(page: int, depth: int = LINKS) -> Callable[[Blocks], float]:
    return lambda blocks: float(np.mean([page in block[:depth] for block in blocks.values()]))


def print_new_pages(manual: Manual) -> None:
    site = manual.site
    wanted = sorted(set().union(*manual.answers.values()))
    count = int(_NEW_SHARE * site.sitemap.size)
    new = np.random.default_rng(0).choice(wanted, count, replace=False).tolist()
    pairs = [(page, to) for page, answers in manual.answers.items() for to in answers if to in new]

    def found(blocks: Blocks) -> float:
        return float(np.mean([to in blocks[page] for page, to in pairs]))

    busy = with_trails(site, simulated_trails(site, VISITS, new))
    print_row("New pages where their authors link them, empty store", found(blocks_of(site)), "")
    print_row("The same, published after the visits", *map(found, before_and_after_training(busy)))


def with_utility_pages(work: Path) -> Site:
    """Return the Git manual with three more pages, which every page's footer links to."""
    folder = work / "footers"
    if is_new(folder):
        pages = shutil.copytree(work / "see-also-git" / "html", folder / "html")
        for name, text in _UTILITY_PAGES.items():
            (pages / name).write_text(f"<html lang=en><title>{name}</title><body>{text}</body>")
        links = "".join(f'<a href="/{name}">{name}</a>' for name in _UTILITY_PAGES)
        files = sorted(pages.rglob("*.html"))
        for path in files:
            footer = f"<footer>{links}</footer></body>".encode()
            path.write_bytes(path.read_bytes().replace(b"</body>", footer))
        urls = (ORIGIN + path.relative_to(pages).as_posix() for path in files)
        (folder / "sitemap.xml").write_bytes(write_urlset(urls))
        run_command(folder, "index", "html")
    return open_site(folder, analysed=False)


def print_endings(site: Site) -> None:
    node = {page.url.lstrip("/"): page.node for page in site.sitemap.pages}
    ends = [node[name] for name in (*_UTILITY_PAGES, "git-stash.html")]
    trails = simulated_trails(site, VISITS, ends)
    for number, trail in enumerate(trails):
        trail += ends[number % 10 :][:1]
    results = list(before_and_after_training(with_trails(site, trails)))
    for name, page in zip(("sign-in", "contact", "privacy", "best-selling"), ends, strict=True):
        print_row(f"Blocks with the {name} page", *map(share_with(page), results))


def print_floods(site: Site) -> None:
    trails, size = simulated_trails(site, 300), site.sitemap.size
    page = size // 2
    flood = [[(page + 1 + number) % size, page] for number in range(200)]
    for name, sent in ("Without a flood", None), ("With one", flood):
        results = before_and_after_training(with_trails(site, trails, sent))
        print_row(f"{name}: blocks that its page leads", *map(share_with(page, 1), results))


def main() -> None:
    options = manual_arguments(__doc__).parse_args()
    manual = load_manual("Git", options.root.resolve(), options.work)
    print_row("", "Bundled", "Trained")
    print_new_pages(manual)
    print_endings(with_utility_pages(options.work))
    print_floods(manual.site)


if __name__ == "__main__":
    main()
