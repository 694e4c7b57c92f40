"""The first stage: from rules to formulas and effects."""
