"""How pages use their words: the analysis, the lexicon that it yields, and search."""
