"""Ratings: how visitors have graded each model's suggestions."""

from werkzeug import Response

from wsdm_adapt.console.screen import Screen


def show(screen: Screen) -> Response:
    """Return the screen. Its figures are the plugin's, which has the controls."""
    plugin = screen.engine.plugin
    report = plugin.ratings(screen.db, screen.snapshot) if plugin else None
    return screen.render("ratings", {"report": report})
