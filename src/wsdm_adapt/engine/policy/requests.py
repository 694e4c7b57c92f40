"""A policy's part in one request: raises its events, and reads off the links to show."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from wsdm_adapt.asl import Effects, Facts, Interpreter, Run
from wsdm_adapt.asl.facts import DECLARED, MONITOR, Key
from wsdm_adapt.asl.interpreter import Handler
from wsdm_adapt.asl.natives.elements import link_value
from wsdm_adapt.asl.run import Snapshot
from wsdm_adapt.asl.syntax import Monitor
from wsdm_adapt.asl.values import THROWAWAY, Element, Link, Node, Session, SessionLink
from wsdm_adapt.engine.visitor import Suggestion, Visitor
from wsdm_adapt.model import LinkType, Model, Page
from wsdm_adapt.store.policy_state import Version

_Filter = Callable[[Handler], bool] | None

_OFFERS_KEPT = 2000
_STARTS = (MONITOR, "sessionStart")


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
        # By session and page, links that are never stored, in case one of them is clicked.
        self._offered: dict[tuple[Session | None, Page], dict[Key, Any]] = {}

    def start(self, snapshot: Snapshot, model: Model, session: Session) -> Run:
        run = Run(snapshot, self.facts, self._step_limit)
        run.model, run.session = model, session
        return run

    def visit(self, run: Run, visitor: Visitor) -> None:
        page, views = visitor.page, visitor.views
        run.block_size = visitor.limit - _room_for_added_links(run.model, page, visitor.limit)
        is_new = visitor.session is None
        if is_new and self._remembers:
            is_new = self._replay(run, views[: len(views) - len(run.model.nodes_on(page))])
        elif visitor.first and self.leaves_traces:
            self._view(run, visitor.first, None, run.model.nodes_on(visitor.first), True, _traces)
            run.enter(run.session, views)
        self._view(run, page, visitor.source, views, is_new, None)
        if self._watches_clicks and visitor.session is not None:
            if len(self._offered) >= _OFFERS_KEPT:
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
        is_worth_it = not links or self._watches_single_links
        if is_worth_it and self.interpreter.passing_types:
            offered = self._offered.get((run.session, source))
            run.writes |= self._offer_again(run, source) if offered is None else offered
            run.registered = True
        sources, targets = _nodes_on(model, source), _nodes_on(model, page)
        offers = run.links_of(_session(run))
        return links + [
            link for link in offers if link.source in sources and link.target in targets
        ]

    def _offer_again(self, run: Run, source: Page) -> dict[Key, Any]:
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

    def _passing(self, run: Run) -> dict[Key, Any]:
        run.sweep()
        return {key: v for key, v in run.writes.items() if self.interpreter.is_passing(key)}


def suggestions(run: Run, page: Page) -> list[Suggestion]:
    """The page's session links, then the links that policies added to it."""
    run.sweep()
    model = run.model
    offers = run.links_of(_session(run))
    own: list[Link | SessionLink] = []
    added: list[Link | SessionLink] = []
    marked: set[Node] = set()
    for index in model.nodes_on(page):
        node = Node(model.node_ids[index])
        own += [link for link in offers if link.source == node]
        added += [link_value(model, link) for link in model.added_links_from(index)]
        marked.update(link.target for link in emphasised_links(run, node))
    own.sort(key=offers.__getitem__)  # type: ignore[arg-type]
    return _ranked(run, own, marked) + _ranked(run, added, marked)


def _ranked(run: Run, links: list[Link | SessionLink], marked: set[Node]) -> list[Suggestion]:
    ranked = []
    read, size = run.read, run.snapshot.model.size
    for link in links:
        target = run.model.node(link.target.id)
        if target is not None and target < size and link.target != link.source:
            score, reason = read(("score", link)), read(("reason", link))
            ranked.append(
                Suggestion(
                    target,
                    score if type(score) is float else 0.0,
                    reason if type(reason) is str else "",
                    link.target in marked or _is_positive(read(("emphasis", link))),
                )
            )
    ranked.sort(key=itemgetter(1), reverse=True)
    return ranked


def emphasised_links(run: Run, node: Node) -> list[Link]:
    if node not in run.facts.groups and not run.writes:
        return []
    keys = [*run.facts.keys_in(node), *run.writes]
    owners = [key[1] for key in keys if key[0] in ("emphasis", DECLARED + "emphasis")]
    links = [owner for owner in owners if type(owner) is Link and owner.source == node]
    return [link for link in links if _is_positive(run.read(("emphasis", link)))]


def _is_positive(value: object) -> bool:
    return type(value) is float and value > 0


def _room_for_added_links(model: Model, page: Page, limit: int) -> int:
    """They come after the session links, so a policy that filled the block would hide them."""
    added = 0
    for node in model.nodes_on(page):
        added += len(model.added_links_from(node))
    return min(added, limit // 2)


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
