"""Reading a sitemap's pages from a running site, an app or a folder."""

from wsdm_adapt.ingest.crawl.reading import read_site
from wsdm_adapt.ingest.crawl.sources import open_source

__all__ = ["open_source", "read_site"]
