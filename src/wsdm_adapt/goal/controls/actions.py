"""The URLs that the controls post to. None of them waits for the store or the network."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlsplit

from werkzeug import Request, Response
from werkzeug.exceptions import (
    BadRequest,
    Forbidden,
    HTTPException,
    MethodNotAllowed,
    NotFound,
    TooManyRequests,
)
from werkzeug.utils import redirect

from wsdm_adapt.engine.block.block import Translate
from wsdm_adapt.engine.block.translation import Translator
from wsdm_adapt.engine.plugins import GOAL
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.goal.controls import suggestions
from wsdm_adapt.goal.controls.forms import GRADES
from wsdm_adapt.goal.controls.pages import public_title, render_page
from wsdm_adapt.goal.controls.suggestions import WORDS_SHOWN, GivenGrade, SuggestQuery
from wsdm_adapt.goal.feedback import (
    SUGGEST,
    FeedbackEvent,
    FeedbackItem,
    GoalMark,
    Grade,
    PairwiseChoice,
    Rating,
    WordChoice,
    link_key,
)
from wsdm_adapt.goal.feedback_queue import MAX_FEEDBACK
from wsdm_adapt.goal.jobs import GoalJobs
from wsdm_adapt.goal.rankers.recommenders import MODELS
from wsdm_adapt.goal.state import CONTENT, stems_of_interest
from wsdm_adapt.goal.text.lexicon import SIGNATURE_WORDS
from wsdm_adapt.http.cookies import SessionCookie
from wsdm_adapt.http.headers import join_fields
from wsdm_adapt.http.requests import is_from_own_page
from wsdm_adapt.middleware.endpoints import TOKENS, Endpoint
from wsdm_adapt.middleware.gateway import Gateway
from wsdm_adapt.model import Page
from wsdm_adapt.store.views import MICROSECONDS

# Room for three of the longest page ids, percent-encoded.
_MAX_BODY = 40_000
_HEADERS = {
    "Cache-Control": "private, no-cache",
    "Vary": "Cookie",
    "Content-Security-Policy": "default-src 'none'; style-src 'self' 'unsafe-inline';"
    " font-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    # The visitor's words are in the URL, and must not go along to another site.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_NOT_UNDERSTOOD = "That form was not understood. Reload the page and try again."
_THANKS = "Thank you"
_GRADE_BY_VALUE = {str(grade): grade for grade in Grade}
# What the page of thanks repeats, by the value in its URL.
_ANSWERS = {
    "needed": "This is what I needed",
    "better": "Which was better?",
    **{value: grade.label for value, grade in _GRADE_BY_VALUE.items()},
}


def controls_endpoint(gateway: Gateway, jobs: GoalJobs) -> Endpoint:
    """Return the endpoint that takes the controls' posts and shows their pages."""
    translate = Translator(gateway.config, for_controls=True).translate

    def handle(request: Request, snapshot: Snapshot) -> Response:
        response = _ControlRequest(gateway, jobs, snapshot, request, translate).answer()
        response.headers.update(_HEADERS)
        return response

    return Endpoint(handle, _MAX_BODY)


class _ControlRequest:
    """Answers one request to a URL of the controls."""

    def __init__(
        self,
        gateway: Gateway,
        jobs: GoalJobs,
        snapshot: Snapshot,
        request: Request,
        translate: Translate,
    ) -> None:
        self._gateway = gateway
        self._engine = gateway.engine
        self._jobs = jobs
        self._shown = gateway.config.controls.show
        self._snapshot = snapshot
        self._request = request
        self._translate = translate
        self._fields = join_fields(list(request.headers))
        self._now = int(gateway.engine.clock() * MICROSECONDS)
        self._root = quote(request.script_root)

    def answer(self) -> Response:
        """Return the page or redirect that was asked for, or a page that explains the error."""
        name, is_post = self._request.path.strip("/"), self._request.method == "POST"
        pages = {"thanks": self._show_thanks, "suggestions": self._show_suggestions}
        try:
            if is_post and name in self._shown:
                return self._handle_post(name)
            if name in self._shown:
                raise MethodNotAllowed(["POST"], _NOT_UNDERSTOOD)
            if name not in pages or (name == "suggestions" and "suggest" not in self._shown):
                raise NotFound(_NOT_UNDERSTOOD)
            if self._request.method not in ("GET", "HEAD"):
                raise MethodNotAllowed(["GET", "HEAD"], _NOT_UNDERSTOOD)
            return pages[name]()
        except HTTPException as error:
            response = error.get_response()
            response.set_data(self._render("That did not work", message=error.description))
            return response

    # Who is asking, and about what

    @cached_property
    def _cookie(self) -> SessionCookie:
        cookie = self._gateway.session_of(self._fields, self._request.environ[TOKENS])
        if cookie is None or self._engine.is_off:
            raise Forbidden("Your visit has ended, or is not being followed. Nothing was kept.")
        return cookie

    def _find(self, page_id: str | None) -> Page | None:
        page = self._snapshot.model.page(page_id or "")
        return page if page and page.node >= 0 else None

    def _page_named_by(self, key: str) -> Page:
        if (page := self._find(self._request.values.get(key))) is None:
            raise BadRequest(_NOT_UNDERSTOOD)
        return page

    @cached_property
    def _page(self) -> Page:
        return self._page_named_by("page")

    @cached_property
    def _language(self) -> str:
        return suggestions.stated_language(self._request)

    def _views(self) -> list[int]:
        """Return the visit so far. It ends at the form's page, since Back makes no request."""
        snapshot, cookie = self._snapshot, self._cookie
        views = list(self._engine.trails.so_far(snapshot, cookie))
        nodes = list(snapshot.model.nodes_on(self._page))
        return views if views[-len(nodes) :] == nodes else views + nodes

    # The posts

    def _handle_post(self, control: str) -> Response:
        """Check a post, queue its feedback, and redirect to the page that follows."""
        if not is_from_own_page(self._fields, urlsplit(self._page.origin).netloc):
            raise Forbidden("That form was not sent from this site. Nothing was kept.")
        if not self._jobs.feedback.admit(self._snapshot, self._cookie.session, MAX_FEEDBACK):
            raise TooManyRequests("That is as much as can be taken in one visit. Thank you.")
        self._gateway.confirm(self._snapshot, self._cookie)
        actions = {
            "suggest": self._suggest,
            "words": self._choose_words,
            "needed": self._mark_goal,
            "rate": self._rate,
            "compare": self._compare,
        }
        return redirect(f"{self._root}/{actions[control]()}", 303)

    def _queue_feedback(self, item: FeedbackItem) -> None:
        event = FeedbackEvent(self._cookie.session, self._now, item)
        self._jobs.feedback.add(self._snapshot.model, event)

    def _stems(self, count: int) -> tuple[str, ...]:
        name = self._gateway.config.policy.params.get("model")
        session, views = self._cookie.session, self._views()
        return stems_of_interest(self._snapshot, session, views, count, name)

    def _suggest(self, shown: Sequence[str] = (), picked: Sequence[str] = ()) -> str:
        """Return the URL of a search for the picked words, and new ones in place of the rest."""
        fresh = (stem for stem in self._stems(WORDS_SHOWN + len(shown)) if stem not in shown)
        # When a visit has no other words, those that were shown are better than none.
        stems = [*picked, *fresh][:WORDS_SHOWN] or list(shown)
        query = SuggestQuery(
            self._page, stems, len(picked), len(self._views()), self._now, self._language
        )
        if self._gateway.config.other_sites.endpoint and stems:
            words = suggestions.outside_words(self._snapshot, query)
            self._jobs.outside_search.ask(self._cookie.session, words)
        return f"suggestions?{query.query_string}"

    def _choose_words(self) -> str:
        shown = list(self._query().stems)
        if not shown:
            raise BadRequest(_NOT_UNDERSTOOD)
        picked = [stem for stem in shown if stem in self._request.form.getlist("fits")]
        self._queue_feedback(WordChoice(shown, picked))
        return self._suggest(shown, picked)

    def _mark_goal(self) -> str:
        self._queue_feedback(GoalMark(self._page.node))
        return self._thanks(self._page, "needed")

    def _rate(self) -> str:
        """Queue a rating from the block, or of a result of Suggest, whose URL has the words."""
        form, query = self._request.form, self._query()
        if (grade := _GRADE_BY_VALUE.get(form.get("grade", ""))) is None:
            raise BadRequest(_NOT_UNDERSTOOD)
        if not query.stems:
            page, words = self._page_named_by("rated"), list(self._stems(SIGNATURE_WORDS))
            self._queue_feedback(Rating(page.node, grade, words, self._block_model()))
            return self._thanks(page, str(grade))
        chosen = self._gateway.config.policy.params.get("model")
        model = "picked words" if query.picked else chosen if chosen in MODELS else CONTENT
        if form.get("rated"):
            page = self._page_named_by("rated")
            key, rating = (
                link_key(page.id),
                Rating(page.node, grade, query.searched, f"{SUGGEST}{model}"),
            )
        elif 0 < (key := form.get("link", 0, int)) <= 2**32:  # a page of another site
            rating = Rating(-1, grade, query.searched, f"{SUGGEST}{model}, other sites", key)
        else:
            raise BadRequest(_NOT_UNDERSTOOD)
        self._queue_feedback(rating)
        given = self._grades_given() | {key: GivenGrade(self._now, grade)}
        return f"suggestions?{suggestions.query_with_grades(query, given)}&latest={key}#offer-{key}"

    def _block_model(self) -> str:
        """Return the name of what makes this session's blocks."""
        config, experiment = self._gateway.config, self._engine.worker.experiment
        use, params = config.policy.use, config.policy.params
        if experiment:
            group = config.experiment[experiment.group_of(self._cookie.session).name]
            use, params = group.use or use, params | group.params
        model = f":model={params['model']}" if "model" in params and GOAL in use else ""
        return " + ".join(use) + model

    def _compare(self) -> str:
        pair, better = {self._page, self._page_named_by("other")}, self._page_named_by("better")
        if len(pair) < 2 or better not in pair:
            raise BadRequest(_NOT_UNDERSTOOD)
        (worse,) = pair - {better}
        self._queue_feedback(PairwiseChoice(better.node, worse.node))
        return self._thanks(better, "better")

    def _thanks(self, about: Page, answer: str) -> str:
        """Return the URL of the page that says what was kept."""
        query = suggestions.page_query(self._page, self._language, about=about.id, answer=answer)
        return f"thanks?{query}"

    def _answers(self) -> Collection[FeedbackEvent]:
        return self._jobs.feedback.answers(self._snapshot, self._cookie.session).values()

    def _grades_given(self) -> dict[int, GivenGrade]:
        return suggestions.grades_given(self._request, self._snapshot, self._answers())

    def _query(self) -> SuggestQuery:
        return SuggestQuery.in_url(self._request, self._snapshot, self._page)

    # The pages

    def _show_thanks(self) -> Response:
        given = self._request.args
        html = self._render(
            _THANKS,
            message="This helps the site to suggest better pages.",
            answer=_ANSWERS.get(given.get("answer", "")),
            about=public_title(self._snapshot, self._find(given.get("about"))),
        )
        return Response(html, mimetype="text/html")

    def _show_suggestions(self) -> Response:
        jobs, snapshot, query = self._jobs, self._snapshot, self._query()
        from_the_web: list[suggestions.SuggestResult] = []
        state = ""
        if self._gateway.config.other_sites.endpoint and query.stems:
            state, from_the_web = suggestions.from_the_endpoint(
                jobs.outside_search, snapshot, query, self._now
            )
        given = self._grades_given()
        # A page that is rated irrelevant here stays on this list, to show its grade.
        dismissed = [
            item.page
            for _, time, item in self._answers()
            if isinstance(item, Rating) and item.grade == Grade.IRRELEVANT and time < query.time
        ]
        html = self._render(
            "Suggestions",
            given=given,
            query_string=suggestions.query_with_grades(query, given),
            query=query,
            words=suggestions.spelled(snapshot, query.stems),
            own=suggestions.on_this_site(snapshot, query, self._views(), dismissed),
            others=suggestions.on_other_sites(jobs.other_sites, snapshot, query),
            from_the_web=from_the_web,
            state=state,
            just_rated=self._request.args.get("latest", 0, int),
            grades=GRADES,
            now=self._now,
        )
        return Response(html, mimetype="text/html")

    def _render(self, title: str, **values: Any) -> str:
        config = self._gateway.config
        return render_page(config, self._snapshot, self._request, self._translate, title, values)
