"""Functions that each build a site into an empty folder."""
