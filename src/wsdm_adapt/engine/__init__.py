"""Snapshots of a site, the background work that keeps them fresh, and the block."""

from wsdm_adapt.engine.archive.heavy import prepare
from wsdm_adapt.engine.archive.sitemap import load_model
from wsdm_adapt.engine.block.block import Block, Link
from wsdm_adapt.engine.engine import Engine
from wsdm_adapt.engine.live import LiveEngine
from wsdm_adapt.engine.snapshot import Snapshot

__all__ = ["Block", "Engine", "Link", "LiveEngine", "Snapshot", "load_model", "prepare"]
