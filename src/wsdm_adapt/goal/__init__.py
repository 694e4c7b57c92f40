"""The word-based system, which recommends from the words that a visitor seems to be after.

It is a plugin: `plugin.py` registers it, and no layer below imports it. `text` analyses the pages,
`rankers` holds the models, `controls` and `site_search` gather `feedback` for `training`, and
`other_sites` finds links elsewhere.
"""
