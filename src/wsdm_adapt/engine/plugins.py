"""Whether a site uses `goal`. One that does not is spared the analysis of its pages."""

from wsdm_adapt.config import Config
from wsdm_adapt.engine.policy import read_source
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.goal.rankers import PREFIX


def uses_goal(config: Config) -> bool:
    """Return whether the site needs its words, its owner says so, or a policy names goal."""
    if config.needs_words:
        return True
    return names_goal(config) if config.goal.enabled is None else config.goal.enabled


def names_goal(config: Config) -> bool:
    """Return whether a policy in use names one of goal's recommenders."""
    try:
        in_groups = [name for group in config.experiment.values() for name in group.use]
        sources = (read_source(config, name) for name in config.policy.use + in_groups)
        return any(f'"{PREFIX}' in source.text for source in sources)
    except AdaptError:  # whoever loads the policy reports it
        return False
