"""An ordinary Flask app that renders its pages from the live model, and one line to wrap it."""

import time
from collections.abc import Callable

from flask import Flask, abort, current_app, render_template, request

from wsdm_adapt.config import Config
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.model import NodeView, PageView
from wsdm_adapt_demo.chunks import chunk_html, chunk_summary
from wsdm_adapt_demo.search import search
from wsdm_adapt_flask import Adapt, adaptation


def create_app(config: Config, clock: Callable[[], float] = time.time) -> Flask:
    app = create_site()
    Adapt(app, config, clock=clock)
    return app


def create_site() -> Flask:
    app = Flask(__name__)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.add_url_rule("/", view_func=show_page)
    app.add_url_rule("/search", view_func=show_results)
    app.add_url_rule("/<path:path>", view_func=show_page)
    app.register_error_handler(404, show_missing)
    app.add_template_global(chunk_html)
    app.add_template_global(summary)
    return app


def show_page(path: str = "") -> str:
    page = adaptation.page
    if page is None or not page.nodes:
        abort(404)
    return render_page(page)


def render_page(page: PageView) -> str:
    first, home = page.nodes[0], page.site.root
    up = None if first == home else first.parent or home
    # The label, not the title: that is learned from the <title> that is written here.
    return render_template("page.html", page=page, first=first, up=up, title=first.id)


def show_results() -> str:
    site, query = adaptation.site, request.args.get("q", "").strip()
    snapshot = current_app.extensions["wsdm_adapt"].engine.snapshot
    lexicon = lexicon_of(snapshot.corpus) if snapshot else None
    results = search(site, lexicon, query) if site and lexicon else []
    return render_template("search.html", title="Search", query=query, results=results)


def show_missing(error: Exception) -> tuple[str, int]:
    return render_template("missing.html", title="Page not found"), 404


def summary(node: NodeView) -> str:
    if node.page and node.page.is_added:
        return f"An index of {len(node.links)} pages that visitors tend to read in one sitting."
    return next(filter(None, map(chunk_summary, node.chunks)), "")
