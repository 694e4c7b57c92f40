"""Finds the sitemap of a running site, or of a folder."""

from pathlib import Path
from urllib.parse import urljoin, urlsplit

from protego import Protego

from wsdm_adapt.ingest.crawl.spider import MAX_ROBOTS_BYTES
from wsdm_adapt.ingest.fetch import fetch, path_of

_USUAL_NAMES = (
    "sitemap.xml",
    "sitemap_index.xml",
    "wp-sitemap.xml",
    "sitemap.xml.gz",
    "sitemap.txt",
)


def sitemap_candidates(site: str) -> list[str]:
    """Return the URLs to try: robots.txt if it names several, those that it names, and others.

    Raises FetchError if the site does not answer.

    All are on the site itself: a development server's robots.txt names the production host.
    """
    robots = fetch(urljoin(site, "/robots.txt"), limit=MAX_ROBOTS_BYTES, follow=False)
    text = robots.body.decode("utf-8-sig", "replace") if robots.status == 200 else ""
    paths = [f"/{path_of(url).lstrip('/')}" for url in Protego.parse(text).sitemaps]
    if len(set(paths)) > 1:
        paths.insert(0, "/robots.txt")
    folder = urlsplit(site).path.rstrip("/")
    paths += [f"{start}/{name}" for start in (folder, "") for name in _USUAL_NAMES]
    return [urljoin(site, path) for path in dict.fromkeys(paths)]


def sitemap_files(folder: Path) -> list[Path]:
    """Return the files to try: robots.txt if it adds anything, then those with usual names."""
    usual = [*folder.glob("sitemap*.xml*"), *folder.glob("sitemap.txt")]
    # An index lists the others.
    usual.sort(key=lambda file: ("index" not in file.name, file.name != "sitemap.xml", file))
    robots = folder / "robots.txt"
    text = robots.read_bytes().decode("utf-8-sig", "replace") if robots.is_file() else ""
    named = {urlsplit(url).path.lstrip("/") for url in Protego.parse(text).sitemaps}
    is_needed = len(named) > 1 or not named <= {file.name for file in usual[:1]}
    return [robots, *usual] if is_needed else usual
