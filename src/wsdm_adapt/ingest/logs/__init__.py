"""Web server access logs: their formats, the page views in them, and the sessions those form."""

from wsdm_adapt.ingest.logs.draft import SitemapDraft, likeliest_origin
from wsdm_adapt.ingest.logs.formats import log_parser
from wsdm_adapt.ingest.logs.scan import Dropped, LogScan
from wsdm_adapt.ingest.logs.visits import Visits, form_visits, peoples_views

__all__ = [
    "Dropped",
    "LogScan",
    "SitemapDraft",
    "Visits",
    "form_visits",
    "likeliest_origin",
    "log_parser",
    "peoples_views",
]
