"""A policy's part in one request: raises its events, and reads off the links to show."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from wsdm_adapt.asl import Effects, Facts, Interpreter, Run, offers
from wsdm_adapt.asl.facts import ASSIGNED_CLASS, MONITOR, Key
from wsdm_adapt.asl.interpreter import Handler
from wsdm_adapt.asl.run import PendingLinks, SiteData
from wsdm_adapt.asl.syntax import Monitor
from wsdm_adapt.asl.values import THROWAWAY, Element, Link, Node, Session, SessionLink
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.model import LinkType, Model, Page
from wsdm_adapt.store.policy_state import Version

_Filter = Callable[[Handler], bool] | None

_SESSIONS_KEPT = 1000
_STARTS = (MONITOR, "sessionStart")


class _Offered(NamedTuple):
    facts: dict[Key, Any]
    pending_links: Mapping[LinkType, PendingLinks]


class ActivePolicy:
    """One version and its facts, which are replaced together."""

    def __init__(
        self, version: Version, interpreter: Interpreter, facts: Facts, step_limit: int
    ) -> None:
        self.version = version
        self.interpreter = interpreter
        self.facts = facts
        findings = [program.findings for program in interpreter.programs]
        self.leaves_traces = any(each.leaves_traces for each in findings)
        self.has_tallies = any(each.tallies for each in findings)
        self._remembers = any(each.remembers for each in findings)
        statements = [handler.tree for handler in interpreter.handlers.values()]
        clicks = [
            tree for tree in statements if isinstance(tree, Monitor) and tree.event == "click"
        ]
        self._watches_clicks = bool(clicks)
        wildcards = {tree for program in interpreter.programs for tree in program.wildcards}
        self._watches_single_links = any(tree.target and tree not in wildcards for tree in clicks)
        self._step_limit = step_limit
        self._started: set[Session | None] = set()
        # By session and page, links that are never stored, in case one of them is clicked.
        self._offered: dict[tuple[Session | None, Page], _Offered] = {}

    def start(self, snapshot: SiteData, model: Model, session: Session) -> Run:
        run = Run(snapshot, self.facts, self._step_limit)
        run.model, run.session, run.passing_types = model, session, self.interpreter.passing_types
        return run

    def visit(self, run: Run, visitor: Visitor) -> None:
        page, views = visitor.page, visitor.views
        run.block_size = visitor.limit
        if visitor.audience and run.get((ASSIGNED_CLASS, run.session)) != visitor.audience:
            run.write((ASSIGNED_CLASS, run.session), visitor.audience)
        is_new = visitor.session is None
        if is_new and self._remembers:
            is_new = self._replay(run, views[: len(views) - len(run.model.nodes_on(page))])
        elif visitor.first and self.leaves_traces and self._is_unstarted(run):
            self._view(run, visitor.first, None, run.model.nodes_on(visitor.first), True, _traces)
            run.enter(run.session, views)
        self._view(run, page, visitor.source, views, is_new, None)
        if self._watches_clicks and visitor.session is not None:
            if len(self._offered) >= _SESSIONS_KEPT:
                self._offered = {}
            self._offered[run.session, page] = self._passing(run)

    def step(self, run: Run, source: Page | None, page: Page) -> Effects:
        """An anonymous step, of which only additions to the site's own cells last."""
        run.page, run.views = page, run.model.nodes_on(page)
        if source and self._watches_clicks:
            self._click(run, _permanent_links(run.model, source, page), _is_tally)
        self._load(run, page, _is_tally)
        updates = self.interpreter.effects(run).updates.items()
        sums = {k: u for k, u in updates if u.increase is not None and k[1] != THROWAWAY}
        return Effects(sums, [], [])

    def _is_unstarted(self, run: Run) -> bool:
        """Each tab that is opened from a session's first page brings that page's cookie back."""
        if run.session in self._started or run.current_row is not None:
            return False
        if len(self._started) >= _SESSIONS_KEPT:
            self._started = set()
        self._started.add(run.session)
        return True

    def _replay(self, run: Run, views: Sequence[int]) -> bool:
        """Takes a throwaway session through its earlier pages. True if there were none."""
        source, done = None, 0
        while done < len(views):
            page = run.model.page_of(views[done])
            done += len(run.model.nodes_on(page)) if page else 1
            if page:
                self._view(run, page, source, views[:done], source is None, _remembers)
                run.enter(THROWAWAY, views)
                source = page
        return source is None

    def _view(
        self,
        run: Run,
        page: Page,
        source: Page | None,
        views: Sequence[int],
        is_new: bool,
        only: _Filter,
    ) -> None:
        run.page, run.views = page, views
        if is_new and _STARTS in self.facts.groups:
            run.node = None
            self.interpreter.fire(run, "sessionStart", [_session(run)], only)
        if source and self._watches_clicks:
            self._click(run, self._links_followed(run, source, page), only)
        self._load(run, page, only)

    def _load(self, run: Run, page: Page, only: _Filter) -> None:
        for index in run.model.nodes_on(page):
            run.node = node = Node(run.model.node_ids[index])
            self.interpreter.fire(run, "load", (node,), only)

    def _click(self, run: Run, links: Sequence[Link | SessionLink], only: _Filter) -> None:
        if links:
            run.node = links[0].source
            self.interpreter.fire(run, "click", links, only)

    def _links_followed(self, run: Run, source: Page, page: Page) -> list[Link | SessionLink]:
        model = run.model
        links: list[Link | SessionLink] = [*_permanent_links(model, source, page)]
        if links and not self._watches_single_links:
            return links
        if run.passing_types:
            offered = self._offered.get((run.session, source)) or self._offer_again(run, source)
            run.writes |= offered.facts
            run.pending_links, run.registered = offered.pending_links, True
            for kind in offered.pending_links:
                offers.write_out(run, kind)
        sources, targets = _nodes_on(model, source), _nodes_on(model, page)
        held = run.links_of(_session(run))
        return links + [link for link in held if link.source in sources and link.target in targets]

    def _offer_again(self, run: Run, source: Page) -> _Offered:
        """Works out what another worker offered on that page."""
        nodes = run.model.nodes_on(source)
        earlier = list(run.views[:-1])
        while earlier and earlier[-1] not in nodes:
            earlier.pop()
        past = self.start(run.snapshot, run.model, _session(run))
        past.page, past.views, past.block_size = source, earlier or nodes, run.block_size
        past.writes = run.writes.copy()
        self._load(past, source, None)
        return self._passing(past)

    def _passing(self, run: Run) -> _Offered:
        run.sweep()
        facts = {key: v for key, v in run.writes.items() if self.interpreter.is_passing(key)}
        return _Offered(facts, run.pending_links)


def _permanent_links(model: Model, source: Page, page: Page) -> list[Link]:
    ids = model.node_ids
    return [
        Link(kind, Node(ids[start]), Node(ids[end]))
        for start in model.nodes_on(source)
        for end in model.nodes_on(page)
        for kind in LinkType
        if model.linked(kind, start, end)
    ]


def _nodes_on(model: Model, page: Page) -> list[Element]:
    return [Node(model.node_ids[index]) for index in model.nodes_on(page)]


def _session(run: Run) -> Session:
    assert run.session is not None
    return run.session


def _is_tally(handler: Handler) -> bool:
    return handler.tree in handler.program.findings.tallies


def _traces(handler: Handler) -> bool:
    return handler.program.findings.leaves_traces


def _remembers(handler: Handler) -> bool:
    return handler.program.findings.remembers
