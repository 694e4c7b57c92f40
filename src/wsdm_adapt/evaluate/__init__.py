"""Evaluates policies, on held-out sessions and in live experiments.

Offline, `split` holds out trails, `replay` walks each recommender along them, `measures` scores the
result and `report` presents it. `evaluation` runs those steps. `experiments` analyses live trials.
"""
