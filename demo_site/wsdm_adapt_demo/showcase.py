"""The site as `wsdm-adapt demo` shows it."""

from contextlib import AbstractContextManager
from random import Random

from wsdm_adapt_demo.history import simulate_trails
from wsdm_adapt_demo.hosting import RunningSite, designed_model, running_site

# Enough for the site-wide policies, but too few to set off training, which would outlive a
# demo that is stopped at once.
SIMULATED_VISITS = 160

_SETTINGS = """\
[policy]
use = ["blend", "promotion", "clustering", "highlighting"]

[block]
heading = "Where to next"
"""


def showcase(port: int) -> AbstractContextManager[RunningSite]:
    history = simulate_trails(designed_model(), SIMULATED_VISITS, Random(1))
    return running_site(_SETTINGS, history, port)
