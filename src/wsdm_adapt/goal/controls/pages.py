"""Renders the pages that the controls open, with the site's name and the way back."""

from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from werkzeug import Request

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Translate
from wsdm_adapt.engine.block.page_traits import language_of
from wsdm_adapt.engine.block.translation import is_right_to_left
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.goal.controls.suggestions import stated_language
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.model import Page
from wsdm_adapt.model.urls import host_of


def render_page(
    config: Config,
    snapshot: Snapshot,
    request: Request,
    translate: Translate,
    title: str,
    values: Mapping[str, Any],
) -> str:
    """Return the HTML of a page with this English title, in the language of the visitor's."""
    model, host = snapshot.model, request.headers.get("Host", "")
    home = model.page_of(model.audiences[0].root) or model.pages[0]
    page = (
        model.page(request.values.get("page", ""))
        or model.match_referer(request.referrer or "", host)
        or home
    )
    site_language = language_of(model, page)
    language = stated_language(request) or site_language
    # Untranslated, the page's phrases are English whatever the site's language.
    # French has "Suggestions" too, so the title alone does not tell.
    is_translated = any(translate(language, text) != text for text in (title, "Thank you"))
    return _template().render(
        values,
        title=title,
        site_name=_site_name(snapshot, page, home)
        or host_of(page.origin.rpartition("/")[2] or host),
        back_url=page.url,
        back_title=public_title(snapshot, page),
        language=language if is_translated else "en",
        direction="rtl" if is_translated and is_right_to_left(language) else "ltr",
        site_language=site_language,
        say=partial(translate, language),
        shown=config.controls.show,
        root=quote(request.script_root),
        stylesheet=config.controls.stylesheet,
    )


def public_title(snapshot: Snapshot, page: Page | None) -> str:
    """Return a page's title, or "" unless it is public, since anyone can name any page in a URL."""
    is_public = page and page.node >= 0 and snapshot.offerable.is_public(page)
    return snapshot.model.titles[page.node] if page and is_public else ""


def _site_name(snapshot: Snapshot, *pages: Page) -> str:
    """Return what the first of these pages to name the site in its title calls it."""
    if (lexicon := lexicon_of(snapshot.corpus)) is None:
        return ""
    names = (lexicon.site_names[page.node] for page in pages if 0 <= page.node < lexicon.size)
    return next(filter(None, names), "")


@cache
def _template() -> jinja2.Template:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source)
