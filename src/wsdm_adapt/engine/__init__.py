"""Snapshots of a site, the background work that keeps them fresh, and the block."""
