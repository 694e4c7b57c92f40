"""Finds the rules and pins that are valid, but cannot do on this site what they are meant to."""

from collections.abc import Iterator

from wsdm_adapt.cli.common import counted
from wsdm_adapt.config.rules import Condition, Limit
from wsdm_adapt.engine.block.offerable import Offerable
from wsdm_adapt.engine.block.rules import each_rule
from wsdm_adapt.errors import did_you_mean
from wsdm_adapt.text.attributes import BUILT_IN


def rule_warnings(offerable: Offerable) -> Iterator[str]:
    """Yield a sentence or two for each such rule or pin."""
    traits, has_problem = offerable.traits, False
    for _, place, rule in each_rule(traits.config):
        if problem := _problem(offerable, rule):
            has_problem = True
            yield f"{place}: {problem}"
    if not has_problem and (bare := _left_with_nothing(offerable)):
        yield (
            f"[rules]: no other page meets all the rules of {counted(len(bare), 'page')}, such as"
            f" {bare[0]}, so there is no block there."
        )
    pins = traits.config.editorial.pin.values()
    for url in dict.fromkeys(url for urls in pins for url in urls if "*" not in url):
        if (page := traits.model.match_url(url)) and (reason := offerable.why_not(page)):
            yield f"[editorial] pin: {url} is never offered. {reason}"


def _problem(offerable: Offerable, rule: Condition | Limit) -> str | None:
    attributes, masks, name = offerable.attributes, offerable.rules, rule.name
    if isinstance(rule, Limit) or rule.operator == "same":
        if (masks.groups(name) >= 0).any():
            return None
        problem = "it has no effect."
    elif not (masks.meeting(rule, None) & offerable.anywhere).any():
        problem = "no page that may be offered meets it."
    elif name in BUILT_IN or name in attributes.names:
        return None
    else:
        problem = "it has no effect."
    if name in attributes.names:
        return problem
    is_named = name in BUILT_IN or name in offerable.traits.config.attributes
    hint = "" if is_named else did_you_mean(name, [*BUILT_IN, *attributes.names])
    hint = hint or " If the pages have not been read yet, run `wsdm-adapt index`."
    return f"{problem} No page has {name!r}.{hint}"


def _left_with_nothing(offerable: Offerable) -> list[str]:
    """Return the URLs of the pages whose rules, taken together, leave no other page."""
    traits = offerable.traits
    tests = [applies_to for applies_to, rules in traits.rules if rules.only]
    bare = []
    for page in traits.model.pages:
        if any(applies_to(page.url) for applies_to in tests):
            allowed = offerable(page)
            if allowed.sum() == allowed[list(traits.model.nodes_on(page))].sum():
                bare.append(page.url)
    return bare
