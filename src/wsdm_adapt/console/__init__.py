"""The owner's pages, at /_adapt/console. `app.answer` is the way in."""
