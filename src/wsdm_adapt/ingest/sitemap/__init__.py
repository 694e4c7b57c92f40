"""Reads and writes both kinds of sitemap: sitemaps.org files and WSDM graphs."""

from wsdm_adapt.ingest.sitemap.document import SitemapError
from wsdm_adapt.ingest.sitemap.source import SitemapSource, read_sitemap
from wsdm_adapt.ingest.sitemap.writing import write_graph, write_urlset

__all__ = ["SitemapError", "SitemapSource", "read_sitemap", "write_graph", "write_urlset"]
