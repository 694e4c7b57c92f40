"""Which nodes a block may link to, whatever a policy asks for, and why not the others."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wsdm_adapt.arrays import Bools, Ints
from wsdm_adapt.config.rules import RuleSection
from wsdm_adapt.engine.block.localising import load_language
from wsdm_adapt.engine.block.page_traits import PageTraits, language_of, only_shared
from wsdm_adapt.engine.block.rules import OwnValue, RuleMasks, first_after
from wsdm_adapt.engine.block.selection import Preference, Quota, Selection
from wsdm_adapt.globs import compile_page_globs
from wsdm_adapt.model import Page
from wsdm_adapt.store.editorial_edits import EditorialEdit
from wsdm_adapt.text.attribute_table import AttributeTable
from wsdm_adapt.text.versions import Version

_LIFTED = " [editorial] allow lifts this."
_NO_DESTINATIONS = {
    "error": "It looks like an error page.",
    "redirect": "It seems only to redirect.",
    "sign-in": "It looks like a sign-in page.",
    "search": "It looks like a search page.",
    "receipt": "It looks like a receipt.",
}
# Outweighs any difference in scores, and ten of them still multiply to a finite number.
_BEFORE_ALL_OTHERS = 1e30
_CACHED_PAGES = 20_000
_CACHED_SELECTIONS = 256
_REQUESTS_AT_ONCE = 32

# The nodes that may be offered as far as one test goes, and what is said of the rest.
_Test = tuple[Bools, str]


class _Context(NamedTuple):
    """All that matters about the page being read. Many pages have the same."""

    origin: str
    language: str
    version: Version | None
    # For each table of [rules] that applies, its number and what its conditions need of the page.
    rules: tuple[tuple[int, tuple[OwnValue, ...]], ...]


class Offerable:
    """Holds for these attributes and withdrawn nodes, from `now` until `valid_until`."""

    def __init__(
        self,
        traits: PageTraits,
        attributes: AttributeTable,
        withdrawn: frozenset[int],
        now: float,
        edits: Sequence[EditorialEdit] = (),
    ) -> None:
        self.traits, self.attributes, self.withdrawn, self.now = traits, attributes, withdrawn, now
        self.edits = edits
        # The configuration's, and then the console's.
        self.pins = [*traits.pins]
        self._is_excluded_by_edit = np.zeros(traits.model.size, np.bool_)
        for edit in edits:
            self._apply(edit)
        self.rules = RuleMasks(traits, attributes, now)
        expiry = first_after(attributes.numbers("expires"), now)
        self.valid_until = min(expiry, self.rules.next_change)

        self._public: Bools = np.logical_and.reduce([passes for passes, _ in self._public_tests()])
        wanted = np.logical_and.reduce([passes for passes, _ in self._destination_tests()])
        # By node, whether some block may link to it.
        self.anywhere: Bools = self._public & wanted
        self._copies = self._find_copies()
        self.is_list: Bools = attributes.having("kind", "list")[traits.first] & ~traits.is_allowed
        quotas = (
            Quota(self._copies, 1, binds_pins=True),
            Quota(traits.namesakes, 1, binds_pins=True),
            Quota(only_shared(self.is_list.astype(np.int32) - 1), 1),
        )
        self._quotas = [quota for quota in quotas if quota.codes.max(initial=-1) >= 0]
        self.sisters = traits.sisters(attributes.codes("section"), attributes.for_sale())
        block = traits.config.block
        if (block.has_cards or block.template) and attributes.names & {"price", "published"}:
            for language in traits.spoken:
                load_language(language)
        self._context = lru_cache(_CACHED_PAGES)(self._context_of)
        self._select = lru_cache(_CACHED_SELECTIONS)(self._selection_in)
        # What a page's block may hold, which one request asks several times.
        self.selection = lru_cache(_REQUESTS_AT_ONCE)(self._selection_on)

    def __call__(self, page: Page) -> Bools:
        """Return, by node, whether a block on this page may link to it."""
        return self.selection(page).allowed

    def _selection_on(self, page: Page) -> Selection:
        selection = self._select(self._context(page))
        if page.node >= 0 and self._copies.item(page.node) >= 0:
            return selection._replace(allowed=selection.allowed & self._unlike(page))
        return selection

    def at(self, now: float) -> "Offerable":
        return Offerable(self.traits, self.attributes, self.withdrawn, now, self.edits)

    def with_withdrawn(self, withdrawn: frozenset[int]) -> "Offerable":
        return Offerable(self.traits, self.attributes, withdrawn, self.now, self.edits)

    def is_public(self, page: Page) -> bool:
        """Return whether the page may be named to anyone, be it worth offering or not."""
        return bool(self._public[page.node])

    def why_not(self, target: Page, source: Page | None = None) -> str | None:
        """Return why no block may link to `target`, or None if one may.

        With `source`, the answer is for that page's block.
        """
        if not (nodes := self.traits.model.nodes_on(target)):
            return "It is no longer in the site's model."
        tests = [*self._public_tests(), *self._destination_tests()]
        if source is target:
            return "It is the page being read."
        if source:
            tests += self._tests_in(self._context(source))
            tests.append((self._unlike(source), "It is a copy of the page being read." + _LIFTED))
        return next((reason for passes, reason in tests if not passes[nodes[0]]), None)

    def reasons_against(self, nodes: Ints) -> list[str | None]:
        """Return what `why_not` says of each of these nodes' pages, in one pass."""
        reasons = np.full(len(nodes), None)
        for passes, reason in reversed([*self._public_tests(), *self._destination_tests()]):
            reasons[~passes[nodes]] = reason
        return list(reasons)

    def _apply(self, edit: EditorialEdit) -> None:
        if (node := self.traits.model.node(edit.page)) is None:
            return
        if edit.pinned_on:
            self.pins.append((compile_page_globs([edit.pinned_on]), [node]))
        else:
            self._is_excluded_by_edit[self.traits.first[node]] = True

    def _public_tests(self) -> Iterator[_Test]:
        traits = self.traits
        is_withdrawn = np.zeros(traits.model.size, np.bool_)
        is_withdrawn[traits.first[list(self.withdrawn)]] = True
        yield traits.is_on_a_page, "It is no longer in the site's model."
        yield ~traits.is_excluded, "[editorial] exclude names it."
        yield ~self._is_excluded_by_edit[traits.first], "It was excluded in the console."
        yield ~traits.is_action, "Its URL looks like an action." + _LIFTED
        yield self.attributes.numbers("noindex")[traits.first] != 1, "It is marked noindex."
        yield ~is_withdrawn[traits.first], "It is not public, or has left the sitemap."

    def _destination_tests(self) -> Iterator[_Test]:
        traits, attributes, first = self.traits, self.attributes, self.traits.first
        kept = traits.config.editorial.keep
        if "sold-out" not in kept:
            yield attributes.numbers("available")[first] != 0, "It is sold out."
        if "expired" not in kept:
            yield ~(attributes.numbers("expires")[first] <= self.now), "It has expired."
        for kind, reason in _NO_DESTINATIONS.items():
            yield ~attributes.having("kind", kind)[first] | traits.is_wanted, reason + _LIFTED

    def _tests_in(self, context: _Context) -> Iterator[_Test]:
        traits = self.traits
        yield traits.in_language(context.language), "It is in another language."
        yield traits.on_host(context.origin), "It is on another host."
        yield traits.in_version(context.version), "It is in another version." + _LIFTED
        for rules, own in self._rules_in(context):
            for condition, value in zip(rules.only, own, strict=False):
                reason = f'It does not meet the rule "{condition.text}".'
                yield self.rules.meeting(condition, value), reason

    def _rules_in(self, context: _Context) -> Iterator[tuple[RuleSection, tuple[OwnValue, ...]]]:
        return ((self.traits.rules[number][1], own) for number, own in context.rules)

    def _context_of(self, page: Page) -> _Context:
        traits, own_value = self.traits, self.rules.own_value
        rules = tuple(
            (number, tuple(own_value(each, page) for each in (*rules.only, *rules.prefer)))
            for number, (applies_to, rules) in enumerate(traits.rules)
            if applies_to(page.url)
        )
        language = language_of(traits.model, page)
        return _Context(page.origin, language, traits.versions.get(page.node), rules)

    def _selection_in(self, context: _Context) -> Selection:
        allowed, quotas, preferences = self.anywhere.copy(), [*self._quotas], []
        for passes, _ in self._tests_in(context):
            allowed &= passes
        allowed.flags.writeable = False
        is_ruled = False
        for rules, own in self._rules_in(context):
            is_ruled |= bool(rules.only or rules.at_most or rules.factor != 1)
            quotas += [Quota(self.rules.groups(each.name), each.most) for each in rules.at_most]
            for condition, value in zip(rules.prefer, own[len(rules.only) :], strict=True):
                preferred = self.rules.meeting(condition, value)
                preferences.append(Preference(preferred, rules.factor or _BEFORE_ALL_OTHERS))
        return Selection(allowed, quotas, preferences, self.traits.boosts, is_ruled)

    def _find_copies(self) -> Ints:
        """Return a code that copies share, or -1 for the nodes of a page that has no copy."""
        traits = self.traits
        originals = traits.originals.copy()
        # The corpus has merged the pages by the canonical URLs that they declare themselves.
        named: dict[object, int] = {}
        for node, url in self.attributes.overrides.get("canonical", {}).items():
            if isinstance(url, str):
                page = traits.model.match_url(url)
                original = page.node if page and page.node >= 0 else named.setdefault(url, node)
                originals[node] = originals[original]
        is_first = traits.first == np.arange(len(originals))
        return only_shared(np.where(is_first & ~traits.is_allowed, originals, -1))[traits.first]

    def _unlike(self, page: Page) -> Bools:
        """Return which nodes are not on a copy of this page."""
        if page.node < 0 or (code := self._copies.item(page.node)) < 0:
            return np.ones(len(self._copies), np.bool_)
        unlike: Bools = self._copies != code
        unlike[list(self.traits.model.nodes_on(page))] = True
        return unlike
