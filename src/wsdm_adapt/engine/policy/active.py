"""The policy in force, which raises the events of one request.

Two kinds of request must first catch up on earlier pages. A session's first page was served before
its cookie came back, so its events are raised with the second. A throwaway session has no cells,
so if the policy remembers anything it is taken through its whole trail.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from wsdm_adapt.asl import Effects, Facts, Interpreter, Run, offers
from wsdm_adapt.asl.facts import ASSIGNED_CLASS, MONITOR, Key
from wsdm_adapt.asl.forwarding import forwarded_recommender
from wsdm_adapt.asl.interpreter import Handler
from wsdm_adapt.asl.natives.elements import current_session, link_value
from wsdm_adapt.asl.natives.recommenders import GOAL_PREFIX, block_picks
from wsdm_adapt.asl.run import PendingLinks, Pick, SiteData
from wsdm_adapt.asl.syntax import Monitor
from wsdm_adapt.asl.values import THROWAWAY, Element, Node, PermanentLink, Session, SessionLink
from wsdm_adapt.engine.visitor import Visitor
from wsdm_adapt.model import LinkType, Model, Page
from wsdm_adapt.store.policy_state import PolicyVersion

_Filter = Callable[[Handler], bool] | None

_SESSIONS_KEPT = 1000
_STARTS = (MONITOR, "sessionStart")
_ANY_LOAD = ("load", None)


class _Offered(NamedTuple):
    """The session links of one page view that are never stored, with their cells and monitors."""

    facts: dict[Key, Any]
    pending_links: Mapping[LinkType, PendingLinks]


class ActivePolicy:
    """One version and its facts, which are replaced together."""

    def __init__(
        self, version: PolicyVersion, interpreter: Interpreter, facts: Facts, step_limit: int
    ) -> None:
        self.version = version
        self.interpreter = interpreter
        self.facts = facts
        analyses = [program.analysis for program in interpreter.programs]
        self.leaves_traces = any(each.persistent_rules for each in analyses)
        self.has_tallies = any(each.counting_monitors for each in analyses)
        self._remembers = any(each.remembers for each in analyses)
        statements = [handler.tree for handler in interpreter.handlers.values()]
        clicks = [
            tree for tree in statements if isinstance(tree, Monitor) and tree.event == "click"
        ]
        self._watches_clicks = bool(clicks)
        wildcards = {tree for program in interpreter.programs for tree in program.wildcards}
        self._watches_single_links = any(tree.target and tree not in wildcards for tree in clicks)
        name = forwarded_recommender(interpreter.programs) or ""
        # Those of goal have to be bound to a run's session.
        self._forwarded = "" if name.startswith(GOAL_PREFIX) else name
        self._step_limit = step_limit
        # Each gives a list for its key, which is empty at first. Threads share them with no lock.
        self._starts: Callable[[Session | None], list[bool]] = lru_cache(_SESSIONS_KEPT)(_new_list)
        # By session and page, in case one of the links is clicked.
        self._offered: Callable[..., list[_Offered]] = lru_cache(_SESSIONS_KEPT)(_new_list)

    def start(self, snapshot: SiteData, model: Model, session: Session = THROWAWAY) -> Run:
        """Return a new run with a request's step limit."""
        run = Run(snapshot, self.facts, self._step_limit, model)
        run.session, run.transient_types = session, self.interpreter.transient_types
        return run

    def picks_without_run(self, snapshot: SiteData, visitor: Visitor) -> list[Pick] | None:
        """Return the links that a run would add, if it would do nothing but ask for them."""
        name, facts = self._forwarded, self.facts
        # An earlier policy may have left links, or emphasis, which only a run takes into account.
        is_plain = len(facts.values) == 1 and _ANY_LOAD in facts.groups and not snapshot.is_adapted
        if not is_plain or visitor.audience or name not in snapshot.recommenders:
            return None
        recommender, editorial = snapshot.recommenders[name], snapshot.editorial
        return block_picks(editorial, name, recommender, visitor.page, visitor.views, visitor.limit)

    def visit(self, snapshot: SiteData, model: Model, visitor: Visitor) -> Run:
        """Raise the events of a page view, and return the finished run."""
        is_throwaway = visitor.session is None
        session = THROWAWAY if visitor.session is None else Session(visitor.session)
        run, page, views = self.start(snapshot, model, session), visitor.page, visitor.views
        run.block_size = visitor.limit
        if visitor.audience and run.get((ASSIGNED_CLASS, session)) != visitor.audience:
            run.write((ASSIGNED_CLASS, session), visitor.audience)
        is_new = is_throwaway
        if is_throwaway and self._remembers:
            is_new = not self._replay(run, views[: len(views) - len(model.nodes_on(page))])
        elif visitor.first and self.leaves_traces and self._is_unstarted(run):
            run.page, run.views = visitor.first, model.nodes_on(visitor.first)
            self._view(run, visitor.first, None, is_new=True, only=_leaves_traces)
            run.enter(session, views)
        run.page, run.views = page, views
        self._view(run, page, visitor.source, is_new=is_new)
        if self._watches_clicks and not is_throwaway:
            self._offered(session, page)[:] = [self._offered_by(run)]
        return run

    def step(self, run: Run, source: Page | None, page: Page) -> Effects:
        """Raise the events of an anonymous step, and return its additions to the site's cells."""
        run.page, run.views = page, run.model.nodes_on(page)
        if source and self._watches_clicks:
            self._click(run, _permanent_links(run.model, source, page), _is_tally)
        self._load(run, page, _is_tally)
        sums = {
            key: update
            for key, update in self.interpreter.effects(run).updates.items()
            if update.increase is not None and THROWAWAY not in key
        }
        return Effects(sums, [], [])

    def _is_unstarted(self, run: Run) -> bool:
        """Return True once for a session, though several tabs may bring its first cookie back."""
        if run.current_row is not None or (starts := self._starts(run.session)):
            return False
        starts.append(True)
        return True

    def _replay(self, run: Run, views: Sequence[int]) -> bool:
        """Take a throwaway session through its earlier pages, and return whether it had any."""
        source, done = None, 0
        while done < len(views):
            page = run.model.page_of(views[done])
            done += len(run.model.nodes_on(page)) if page else 1
            if page:
                run.page, run.views = page, views[:done]
                self._view(run, page, source, is_new=source is None, only=_remembers)
                run.enter(THROWAWAY, views)
                source = page
        return source is not None

    def _view(
        self, run: Run, page: Page, source: Page | None, *, is_new: bool, only: _Filter = None
    ) -> None:
        if is_new and _STARTS in self.facts.groups:
            run.node = None
            self.interpreter.fire(run, "sessionStart", [current_session(run)], only)
        if source and self._watches_clicks:
            self._click(run, self._links_followed(run, source, page), only)
        self._load(run, page, only)

    def _load(self, run: Run, page: Page, only: _Filter) -> None:
        for index in run.model.nodes_on(page):
            run.node = node = Node(run.model.node_ids[index])
            self.interpreter.fire(run, "load", (node,), only)

    def _click(self, run: Run, links: Sequence[PermanentLink | SessionLink], only: _Filter) -> None:
        if links:
            run.node = links[0].source
            self.interpreter.fire(run, "click", links, only)

    def _links_followed(
        self, run: Run, source: Page, page: Page
    ) -> list[PermanentLink | SessionLink]:
        model = run.model
        links: list[PermanentLink | SessionLink] = [*_permanent_links(model, source, page)]
        if links and not self._watches_single_links:
            return links
        if run.transient_types:
            # Brings back the links that were shown on the source page.
            (offered,) = self._offered(run.session, source) or [self._offer_again(run, source)]
            run.writes |= offered.facts
            run.pending_links, run.has_registered = offered.pending_links, True
            for kind, batch in offered.pending_links.items():
                if any(node in model.nodes_on(page) for node, _, _ in batch.picks):
                    offers.write_out(run, kind)
        sources, targets = _nodes_on(model, source), _nodes_on(model, page)
        held = run.links_of(current_session(run))
        return links + [link for link in held if link.source in sources and link.target in targets]

    def _offer_again(self, run: Run, source: Page) -> _Offered:
        """Work out what another worker offered on that page."""
        nodes = run.model.nodes_on(source)
        earlier = list(run.views[:-1])
        while earlier and earlier[-1] not in nodes:
            earlier.pop()
        past = self.start(run.snapshot, run.model, current_session(run))
        past.page, past.views, past.block_size = source, earlier or nodes, run.block_size
        past.writes = run.writes.copy()
        self._load(past, source, None)
        return self._offered_by(past)

    def _offered_by(self, run: Run) -> _Offered:
        run.sweep()
        facts = {key: v for key, v in run.writes.items() if self.interpreter.is_transient(key)}
        return _Offered(facts, run.pending_links)


def _new_list(*key: object) -> list[Any]:
    return []


def _permanent_links(model: Model, source: Page, page: Page) -> list[PermanentLink]:
    return [
        link_value(model, link)
        for start in model.nodes_on(source)
        for end in model.nodes_on(page)
        for link in model.links_between(start, end)
    ]


def _nodes_on(model: Model, page: Page) -> list[Element]:
    return [Node(model.node_ids[index]) for index in model.nodes_on(page)]


def _is_tally(handler: Handler) -> bool:
    return handler.tree in handler.program.analysis.counting_monitors


def _leaves_traces(handler: Handler) -> bool:
    return bool(handler.program.analysis.persistent_rules)


def _remembers(handler: Handler) -> bool:
    return handler.program.analysis.remembers
