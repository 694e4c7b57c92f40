"""Judging policies, on held-out sessions and in live experiments.

An `evaluation` takes the trails that `split` holds out, has each of the `advisors` `replay` them,
and gives `measures`, their `significance` and a `report`. Live `experiments` rest on `sequential`.
"""
