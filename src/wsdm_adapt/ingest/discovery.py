"""Finds the sitemap of a running site."""

from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from protego import Protego

from wsdm_adapt.ingest.crawl.spider import MAX_ROBOTS_BYTES
from wsdm_adapt.ingest.fetch import fetch

_USUAL_NAMES = ("sitemap.xml", "sitemap_index.xml", "wp-sitemap.xml", "sitemap.xml.gz")


def sitemap_candidates(site: str) -> Iterator[str]:
    """Return the URLs to try: those that robots.txt names, then the usual ones.

    Raises FetchError if the site does not answer.

    All are on the site itself: a development server's robots.txt names the production host.
    """
    robots = fetch(urljoin(site, "/robots.txt"), limit=MAX_ROBOTS_BYTES, follow=False)
    text = robots.body.decode("utf-8-sig", "replace") if robots.status == 200 else ""
    named = [
        urlsplit(url)._replace(scheme="", netloc="").geturl()
        for url in Protego.parse(text).sitemaps
    ]
    paths = [f"/{path.lstrip('/')}" for path in named]
    folder = urlsplit(site).path.rstrip("/")
    paths += [f"{start}/{name}" for start in (folder, "") for name in _USUAL_NAMES]
    return (urljoin(site, path) for path in dict.fromkeys(paths))
