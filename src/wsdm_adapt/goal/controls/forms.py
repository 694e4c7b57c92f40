"""The controls within the block. They hold no token, so their HTML can be kept for any visitor."""

from functools import lru_cache
from html import escape
from typing import NamedTuple

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.block.markup import as_ascii
from wsdm_adapt.engine.block.offerable import language_of
from wsdm_adapt.engine.block.translation import Translator
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.goal.feedback import Grade
from wsdm_adapt.middleware.addresses import own_url
from wsdm_adapt.model import Page

NAME = "controls"
GRADES = {
    Grade.FULLY_ANSWERED: "Fully answered",
    Grade.SOMEWHAT: "Somewhat",
    Grade.INTERESTING: "Interesting",
    Grade.REMOTE: "Remote",
    Grade.IRRELEVANT: "Irrelevant",
}
_BUTTONS = {"suggest": "Suggest", "needed": "This is what I needed"}
_END_OF_BLOCK = b"</nav>"
_END_OF_FORM = b"</fieldset></form></details>\n"


class _FormParts(NamedTuple):
    """The HTML that is the same for every view of a page."""

    own_nav: bytes
    buttons: bytes
    before_rated_pages: bytes
    after_rated_pages: bytes
    before_compared_pages: bytes


class ControlForms:
    """Adds the forms that `[controls] show` names to a block."""

    def __init__(self, config: Config) -> None:
        self._shown = config.controls.show
        self._is_skipped = compile_page_globs(config.block.skip)
        self._translate = Translator(config, for_controls=True).translate
        self._pieces = lru_cache(4096)(self._make_pieces)

    def added_to(
        self, snapshot: Snapshot, page: Page, before: Page | None, block: Block, origin: str
    ) -> bytes:
        """Return the block's HTML with the controls. `before` is the visitor's previous page."""
        model, html = snapshot.model, block.html
        if self._is_skipped(page.url):
            return html
        known = language_of(model, page)
        language = block.language or known
        pieces = self._pieces(origin + own_url(snapshot, NAME), page.id, language, known)
        parts = [pieces.buttons]
        if "rate" in self._shown:
            listed = (each for each in block.pages if each.node >= 0)
            if options := [_option(each.id, model.titles[each.node]) for each in listed]:
                parts += pieces.before_rated_pages, *options, pieces.after_rated_pages
        if "compare" in self._shown and before:
            choices = (_choice(each.id, model.titles[each.node]) for each in (before, page))
            parts += pieces.before_compared_pages, _other(before.id), *choices, _END_OF_FORM
        forms = b"".join([*parts, b"</div>\n"])
        if html.endswith(_END_OF_BLOCK):
            return html[: -len(_END_OF_BLOCK)] + forms + _END_OF_BLOCK
        # Inside our own <nav>, the forms' words are not learned as the page's.
        return html + pieces.own_nav + forms + _END_OF_BLOCK

    def _make_pieces(self, address: str, page_id: str, language: str, known: str) -> _FormParts:
        # The pages that a form opens cannot look up a language that only the response has told.
        told = (
            ""
            if language == known
            else f'<input type="hidden" name="lang" value="{escape(language)}">'
        )

        def say(phrase: str) -> str:
            return escape(self._translate(language, phrase))

        def form(control: str) -> str:
            return (
                f'<form method="post" action="{escape(address)}/{control}">'
                f'<input type="hidden" name="page" value="{escape(page_id)}">{told}'
            )

        def folded(control: str, summary: str) -> str:
            return f"<details><summary>{say(summary)}</summary>{form(control)}"

        def fieldset(phrase: str) -> str:
            return f"<fieldset><legend>{say(phrase)}</legend>"

        buttons = "".join(
            f"{form(control)}<p><button>{say(label)}</button></p></form>\n"
            for control, label in _BUTTONS.items()
            if control in self._shown
        )
        grades = " ".join(
            f'<button name="grade" value="{grade}">{say(label)}</button>'
            for grade, label in GRADES.items()
        )
        nav = f'<nav class="wsdm-adapt" aria-label="{say("Your visit")}" data-nosnippet>\n'
        # Turbo and htmx would put our own pages inside the host's.
        start = '<div class="wsdm-adapt-controls" data-turbo="false" hx-boost="false">\n'
        rate = folded("rate", "Rate a suggestion")
        compare = folded("compare", "Compare with the previous page")
        return _FormParts(
            as_ascii(nav),
            as_ascii(start + buttons),
            as_ascii(f'{rate}<label>{say("Suggestion")} <select name="rated">'),
            as_ascii(f"</select></label>{fieldset('How well did it fit?')}{grades}") + _END_OF_FORM,
            as_ascii(compare + fieldset("Which was better?")),
        )


@lru_cache(maxsize=16_384)
def _option(page_id: str, title: str) -> bytes:
    return as_ascii(f'<option value="{escape(page_id)}">{escape(title)}</option>')


@lru_cache(maxsize=4096)
def _choice(page_id: str, title: str) -> bytes:
    return as_ascii(f'<button name="better" value="{escape(page_id)}">{escape(title)}</button> ')


@lru_cache(maxsize=4096)
def _other(page_id: str) -> bytes:
    return as_ascii(f'<input type="hidden" name="other" value="{escape(page_id)}">')
