"""The two threads of a worker: one writes to the store, and the other follows it."""
