"""The site as `wsdm-adapt demo` shows it."""

from contextlib import AbstractContextManager
from random import Random

from wsdm_adapt_demo.history import simulate_trails
from wsdm_adapt_demo.hosting import RunningSite, designed_model, running_site

SIMULATED_VISITS = 400

_SETTINGS = """\
[policy]
use = ["blend", "promotion", "clustering", "highlighting"]

[block]
heading = "Where to next"
place = "body main"

[controls]
show = ["suggest", "needed", "rate", "compare", "words"]
stylesheet = "/static/controls.css"

[goal]
search_url = "/search"
search_results = "article.result"
"""


def showcase(port: int) -> AbstractContextManager[RunningSite]:
    history = simulate_trails(designed_model(), SIMULATED_VISITS, Random(1))
    return running_site(_SETTINGS, history, port)
