"""The form in which a plan is made and rewritten, and the algebra on it."""
