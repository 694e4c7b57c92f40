"""Goal's models, which rank pages or words for a visitor's current search.

A session is split into `searches`. The default, content model ranks pages as blend does, from
`tables` of its own. The `word_models` instead pick four words by their `features`, and search for
those. `training` finds the goal pages, with the `classifier` if need be, and fits both kinds.
"""
