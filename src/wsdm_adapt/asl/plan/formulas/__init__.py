"""The form in which a plan is made and rewritten.

`terms` defines it. `algebra` and `sets` build terms, simplifying as they go. `cases` drops branches
that cannot be taken, and `budget` stops all of them when a policy's formulas grow too large.
"""
