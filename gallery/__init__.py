"""Other people's sites, adopted with the one line and judged in a browser. See docs/gallery.md."""
