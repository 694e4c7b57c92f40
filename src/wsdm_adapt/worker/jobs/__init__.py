"""The background jobs of a worker. Each module adds its own to the `Worker` that it is given."""
