"""Web server access logs: their formats, the page views in them, and the sessions those form."""

from wsdm_adapt.ingest.logs.draft import SitemapDraft, likeliest_origin
from wsdm_adapt.ingest.logs.parsing import LogParser
from wsdm_adapt.ingest.logs.scan import Dropped, LogScan
from wsdm_adapt.ingest.logs.visits import LogSessions, form_sessions, human_views

__all__ = [
    "Dropped",
    "LogParser",
    "LogScan",
    "LogSessions",
    "SitemapDraft",
    "form_sessions",
    "human_views",
    "likeliest_origin",
]
