"""The first stage: from rules to terms and effects.

`tracer` and `expressions` walk the syntax, keeping what is known in a `scope`. A loop's body is
traced once; `recurrences` and `loops` then work out what all of its rounds come to. `dataflow`
says what each piece of the syntax reads and writes.
"""
