"""Simulated sites and traffic, with Zipf-like page popularity."""

from pathlib import Path

import numpy as np

from wsdm_adapt.arrays import Ints, pointers, row_numbers

PAGES_PER_SECTION = 50
MEAN_SESSION_LENGTH = 6
FIRST_START = 1_700_000_000


def site_urls(pages: int) -> list[str]:
    """A home page, and sections of 50 pages."""
    urls = ["/"]
    for number in range(pages - 1):
        section, place = divmod(number, PAGES_PER_SECTION)
        urls.append(f"/section-{section}/" + (f"page-{place}" if place else ""))
    return urls


def simulate_views(sessions: int, pages: int, seed: int) -> tuple[Ints, Ints]:
    """Ragged rows of page numbers. Half of the clicks go to a page near the one before."""
    # Which pages are popular belongs to the site, so it does not vary with the seed.
    by_popularity = np.concatenate([[0], 1 + np.random.default_rng(pages).permutation(pages - 1)])
    weights = 1 / np.arange(1, pages + 1)
    random = np.random.default_rng(seed)
    ptr = pointers(1 + random.geometric(1 / (MEAN_SESSION_LENGTH - 1), sessions))
    views = by_popularity[random.choice(pages, ptr[-1], p=weights / weights.sum())]
    position = np.arange(len(views)) - ptr[row_numbers(ptr)]
    stays_near = random.random(len(views)) < 0.5
    for step in range(1, position.max() + 1):
        moved = np.flatnonzero((position == step) & stays_near)
        views[moved] = (views[moved - 1] + random.geometric(0.25, len(moved))) % pages
    return ptr, views


def simulate_trails(sessions: int, pages: int, seed: int) -> list[list[str]]:
    urls = np.array(site_urls(pages), object)
    ptr, views = simulate_views(sessions, pages, seed)
    return [trail.tolist() for trail in np.split(urls[views], ptr[1:-1])]


def write_site(folder: Path, sessions: int, pages: int, seed: int = 1) -> Path:
    """Writes sitemap.xml, sessions.csv (to import) and adapt.toml, whose path it returns."""
    folder.mkdir(parents=True, exist_ok=True)
    entries = "".join(f"<url><loc>https://example.com{u}</loc></url>" for u in site_urls(pages))
    (folder / "sitemap.xml").write_text(f"<urlset>{entries}</urlset>")
    with (folder / "sessions.csv").open("w") as file:
        file.write("session,url,time\n")
        for number, trail in enumerate(simulate_trails(sessions, pages, seed)):
            start = FIRST_START + 20 * number
            file.writelines(f"s{number},{url},{start + 10 * i}\n" for i, url in enumerate(trail))
    config = folder / "adapt.toml"
    config.write_text('[site]\nsitemap = "sitemap.xml"\n')
    return config
