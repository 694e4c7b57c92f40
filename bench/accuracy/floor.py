"""Whether blend's scores mean what they say, and what its floor costs, on validation data.

For each band of scores it prints the share of links, and how many of those were right: the page
that the visitor went on to want, or one that a manual's author put under "See also".
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from bench.accuracy.manuals import HEADLINE, LINKS, load_manual
from bench.accuracy.sites import Site, arguments, load_sites
from wsdm_adapt.engine.block.selection import Selection
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.recommend.scoring import MIN_SCORE

_BANDS = np.array([0, MIN_SCORE, 0.01, 0.02, 0.05, 0.1, 0.2])
_SESSIONS = 1000

# A trail, and the pages that would be right after it.
Query = tuple[list[int], set[int]]


def print_bands(label: str, site: Site, recommender: str, queries: Iterable[Query]) -> None:
    snapshot = Engine.from_archive(site.config, site.archive(), None).snapshot
    # Boosting every page alike keeps their order and scores, and lifts them all over the floor.
    everything = Selection(snapshot.model.alive, (), (), np.full(site.sitemap.size, 1e30), False)
    rank = snapshot.recommenders[recommender].rank
    links = [
        (pick.score, pick.node in answers)
        for trail, answers in queries
        for pick in rank(trail, LINKS, everything)
    ]
    scores, is_right = np.transpose(links)
    band = _BANDS.searchsorted(scores, "right") - 1
    shown, right = (np.bincount(band, each, len(_BANDS)) for each in (None, is_right))
    cells = (
        f"{n / len(links):5.0%} {k / max(n, 1):5.1%}" for n, k in zip(shown, right, strict=True)
    )
    print(f"{label:34}", *cells, f"{right[0] / right.sum():9.2%}", sep=" |")


def steps(site: Site, *, to_goal: bool) -> Iterator[Query]:
    for trail in site.trails(site.test)[-_SESSIONS:]:
        for step in range(1, len(trail)):
            if (wanted := trail[-1 if to_goal else step]) not in trail[:step]:
                yield trail[:step], {wanted}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("root", type=Path, help="/, or where `dpkg -x` has unpacked the manuals")
    options = parser.parse_args()
    options.validation = True
    print(f"{'Links, and right':34}", *(f"from {n:<6g}" for n in _BANDS), "Hits lost", sep=" |")
    for name in HEADLINE:
        manual = load_manual(name, options.root.resolve(), options.work)
        queries = [([page], answers) for page, answers in manual.answers.items()]
        print_bands(f"{name}, day one", manual.site, "blend", queries)
    for name, site in load_sites(options).items():
        print_bands(f"{name}, goal", site, "blend", steps(site, to_goal=True))
        print_bands(f"{name}, next", site, "blend-next", steps(site, to_goal=False))


if __name__ == "__main__":
    main()
