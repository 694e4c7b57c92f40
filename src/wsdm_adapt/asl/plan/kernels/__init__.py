"""The array code that plans run."""
