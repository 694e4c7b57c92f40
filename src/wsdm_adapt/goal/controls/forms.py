"""The controls within the block. They hold no token, so visitors share most of their HTML."""

from collections.abc import Hashable, Mapping
from functools import lru_cache
from html import escape
from typing import NamedTuple
from urllib.parse import parse_qs

from wsdm_adapt.config import Config
from wsdm_adapt.engine.block.block import Block
from wsdm_adapt.engine.block.markup import as_ascii
from wsdm_adapt.engine.block.page_traits import language_of
from wsdm_adapt.engine.block.translation import Translator
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.goal.feedback import (
    FeedbackEvent,
    GoalMark,
    Grade,
    PairwiseChoice,
    Rating,
    question_of,
)
from wsdm_adapt.goal.feedback_queue import FeedbackQueue
from wsdm_adapt.middleware.addresses import own_url
from wsdm_adapt.middleware.hooks import FormsView
from wsdm_adapt.model import Page

NAME = "controls"
GRADES = {grade: grade.label for grade in reversed(Grade)}
_BUTTONS = {"suggest": "Suggest", "needed": "This is what I needed"}
_SUGGEST_PAGE = f"/_adapt/{NAME}/suggestions?"
_MAX_QUERY = 4000
_END_OF_BLOCK = b"</nav>"
_END_OF_FORM = b"</fieldset></form></details>\n"


class _FormParts(NamedTuple):
    """The HTML that is the same for every view of a page."""

    own_nav: bytes
    buttons: bytes
    # The same, once the page has been marked as what was needed.
    buttons_when_marked: bytes
    before_rated_pages: bytes
    after_rated_pages: bytes
    before_compared_pages: bytes
    # The form that rates the page itself: up to the end of its action, and from there on.
    before_own_query: bytes
    before_own_grades: bytes


class ControlForms:
    """Adds the forms that `[controls] show` names to a block."""

    def __init__(self, config: Config, feedback: FeedbackQueue) -> None:
        self._shown = config.controls.show
        self._feedback = feedback
        self._is_skipped = compile_page_globs(config.block.skip)
        self._translate = Translator(config, for_controls=True).translate
        self._pieces = lru_cache(4096)(self._make_pieces)
        self._grades = lru_cache(256)(self._make_grades)

    def dismissed(self, snapshot: Snapshot, session: int) -> list[int]:
        """Return the pages whose latest rating in this session is "irrelevant"."""
        items = (event.item for event in self._feedback.answers(snapshot, session).values())
        ratings = (item for item in items if isinstance(item, Rating) and item.page >= 0)
        return [rating.page for rating in ratings if rating.grade == Grade.IRRELEVANT]

    def added_to(self, view: FormsView, block: Block, origin: str) -> bytes:
        """Return the block's HTML with the controls, which show the visitor's latest answers."""
        snapshot, session, page, before, referer = view
        model, html, titles = snapshot.model, block.html, snapshot.model.titles
        if self._is_skipped(page.url):
            return html
        known = language_of(model, page)
        language = block.language or known
        address = origin + own_url(snapshot, NAME)
        pieces = self._pieces(address, page.id, titles[page.node], language, known)
        answers = self._feedback.answers(snapshot, session)
        grades = _grades_given(answers)
        is_marked = answers and question_of(GoalMark(page.node)) in answers
        parts = [pieces.buttons_when_marked if is_marked else pieces.buttons]
        if "rate" in self._shown and before and page.node >= 0:
            parts += pieces.before_own_query, _suggest_query(referer, page)
            parts += pieces.before_own_grades, self._grades(language, grades.get(page.node))
        if "rate" in self._shown and (listed := [each for each in block.pages if each.node >= 0]):
            parts.append(pieces.before_rated_pages)
            for each in listed:
                grade = grades.get(each.node)
                said = "" if grade is None else self._translate(language, grade.label)
                parts.append(_option(each.id, titles[each.node], said))
            parts += pieces.after_rated_pages, self._grades(language, None)
        if "compare" in self._shown and before:
            event = answers and answers.get(question_of(PairwiseChoice(before.node, page.node)))
            better = event.item[0] if event else None
            choices = (_choice(p.id, titles[p.node], p.node == better) for p in (before, page))
            parts += pieces.before_compared_pages, _other(before.id), *choices, _END_OF_FORM
        forms = b"".join([*parts, b"</div>\n"])
        if html.endswith(_END_OF_BLOCK):
            return html[: -len(_END_OF_BLOCK)] + forms + _END_OF_BLOCK
        # Inside our own <nav>, the forms' words are not learned as the page's.
        return html + pieces.own_nav + forms + _END_OF_BLOCK

    def _make_grades(self, language: str, given: Grade | None) -> bytes:
        """Return the end of a form that rates a page."""
        legend = escape(self._translate(language, "How well did it fit?"))
        buttons = " ".join(
            _button(self._translate(language, label), grade == given, "grade", str(grade))
            for grade, label in GRADES.items()
        )
        return as_ascii(f"<fieldset><legend>{legend}</legend>{buttons}") + _END_OF_FORM

    def _make_pieces(
        self, address: str, page_id: str, title: str, language: str, known: str
    ) -> _FormParts:
        fields = _hidden("page", page_id)
        # The pages that a form opens cannot look up a language that only the response has told.
        if language != known:
            fields += _hidden("lang", language)

        def say(phrase: str) -> str:
            return escape(self._translate(language, phrase))

        def form(control: str) -> str:
            return f'<form method="post" action="{escape(address)}/{control}'

        def folded(control: str, summary: str) -> str:
            return f"<details><summary>{say(summary)}</summary>{form(control)}"

        def buttons(pressed: str) -> bytes:
            # Turbo and htmx would put our own pages inside the host's.
            html = '<div class="wsdm-adapt-controls" data-turbo="false" hx-boost="false">\n'
            for control, label in _BUTTONS.items():
                if control in self._shown:
                    button = _button(self._translate(language, label), control == pressed)
                    html += f'{form(control)}">{fields}<p>{button}</p></form>\n'
            return as_ascii(html)

        nav = f'<nav class="wsdm-adapt" aria-label="{say("Your visit")}" data-nosnippet>\n'
        rate = folded("rate", "Rate a suggestion")
        compare = folded("compare", "Compare with the previous page")
        return _FormParts(
            as_ascii(nav),
            buttons(pressed=""),
            buttons(pressed="needed"),
            as_ascii(f'{rate}">{fields}<label>{say("Suggestion")} <select name="rated">'),
            b"</select></label>",
            as_ascii(f'{compare}">{fields}<fieldset><legend>{say("Which was better?")}</legend>'),
            as_ascii(folded("rate", f"Rate {title}")),
            as_ascii(f'">{fields}{_hidden("rated", page_id)}'),
        )


def _suggest_query(referer: str, page: Page) -> bytes:
    """Return the query of Suggest's page if this page is one of its results, and else nothing.

    A result is rated for the words that found it. The page on which Suggest was pressed is none.
    """
    query = referer.partition(_SUGGEST_PAGE)[2][:_MAX_QUERY]
    if not query or parse_qs(query).get("page") == [page.id]:
        return b""
    return as_ascii(f"?{escape(query)}")


def _grades_given(answers: Mapping[Hashable, FeedbackEvent]) -> dict[int, Grade]:
    """Return the grades among a session's answers, by node."""
    return {item.page: item.grade for _, _, item in answers.values() if isinstance(item, Rating)}


def _hidden(name: str, value: str) -> str:
    return f'<input type="hidden" name="{name}" value="{escape(value)}">'


def _button(label: str, is_pressed: bool, name: str = "", value: str = "") -> str:
    """Return a button. The block has no style, so a tick shows the answer that stands."""
    field = f' name="{name}" value="{escape(value)}"' if name else ""
    state = ' aria-pressed="true">\N{CHECK MARK} ' if is_pressed else ">"
    return f"<button{field}{state}{escape(label)}</button>"


@lru_cache(maxsize=16_384)
def _option(page_id: str, title: str, grade: str) -> bytes:
    text = f"{title} (\N{CHECK MARK} {grade})" if grade else title
    return as_ascii(f'<option value="{escape(page_id)}">{escape(text)}</option>')


@lru_cache(maxsize=4096)
def _choice(page_id: str, title: str, is_pressed: bool) -> bytes:
    return as_ascii(_button(title, is_pressed, "better", page_id) + " ")


@lru_cache(maxsize=4096)
def _other(page_id: str) -> bytes:
    return as_ascii(_hidden("other", page_id))
