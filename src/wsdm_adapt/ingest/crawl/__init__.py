"""Reading a sitemap's pages from a running site, an app or a folder."""

from wsdm_adapt.ingest.crawl.reading import LOCAL_ORIGIN, read_site
from wsdm_adapt.ingest.crawl.sources import Getter, PageSource, open_source

__all__ = ["LOCAL_ORIGIN", "Getter", "PageSource", "open_source", "read_site"]
