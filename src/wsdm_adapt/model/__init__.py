"""The Navigation Model: nodes, pages, chunks, links and audience classes, with no I/O."""

from wsdm_adapt.model.build import (
    Entry,
    Graph,
    GraphNode,
    GraphPage,
    Rules,
    first_duplicate,
    model_from_entries,
    model_from_graph,
    model_from_urls,
)
from wsdm_adapt.model.elements import (
    ADDED_PAGES,
    TOP_AUDIENCE,
    Audience,
    Change,
    Chunk,
    Connection,
    LinkType,
    NodeLink,
    Page,
)
from wsdm_adapt.model.model import Model
from wsdm_adapt.model.urls import host_of, split_address
from wsdm_adapt.model.view import LinkView, NodeView, PageView, SiteView

__all__ = [
    "ADDED_PAGES",
    "TOP_AUDIENCE",
    "Audience",
    "Change",
    "Chunk",
    "Connection",
    "Entry",
    "Graph",
    "GraphNode",
    "GraphPage",
    "LinkType",
    "LinkView",
    "Model",
    "NodeLink",
    "NodeView",
    "Page",
    "PageView",
    "Rules",
    "SiteView",
    "first_duplicate",
    "host_of",
    "model_from_entries",
    "model_from_graph",
    "model_from_urls",
    "split_address",
]
