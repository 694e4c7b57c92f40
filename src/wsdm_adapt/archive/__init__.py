"""The snapshot's large part: building it, caching it, and training on it."""
