"""Makes goal's bundled weights from Wikispeedia's pages and training trails.

Wikispeedia has no site search and no picked words. Simulated visitors to its pages supply the
first, and each real trail is given a simulated choice of its goal's keywords.
"""

from random import Random

import numpy as np

from bench.accuracy.blend_weights import untrained
from bench.accuracy.seekers import Seeker
from bench.accuracy.sites import Site, arguments, load_wikispeedia
from wsdm_adapt.archive.archive import Archive
from wsdm_adapt.arrays import unnest
from wsdm_adapt.goal.feedback import WordChoice
from wsdm_adapt.goal.rankers.content_fitting import content_queries
from wsdm_adapt.goal.rankers.searches import NO_ROLES, SessionSteps
from wsdm_adapt.goal.rankers.weights import (
    BUNDLED_WEIGHTS,
    CONTENT,
    EVERYONE,
    TrainedModel,
    dump_weights,
)
from wsdm_adapt.goal.rankers.word_models import (
    LEARNED,
    balanced_accuracy,
    fit_word_model,
    word_examples,
)
from wsdm_adapt.recommend.examples import sample_examples
from wsdm_adapt.recommend.fitting import fit
from wsdm_adapt.recommend.ranker import Ranker
from wsdm_adapt.recommend.signals import SignalReader

_UNITS = 16
# Wikispeedia's players cross the whole site by way of its hubs, while most visitors stay with a
# subject. This costs a little accuracy there, and makes blocks elsewhere far more sensible.
_LEANING = {"last.text_like_text": 3, "trail.text_like_text": 1, "candidate.links_in": -1}
_WORD_TRAILS = 8000
_SIMULATED_VISITS = 500


def as_visit(trail: list[int]) -> SessionSteps:
    return SessionSteps.of(trail, (), (), NO_ROLES).ending_at_last_page()


def with_word_choice(visit: SessionSteps, site: Site) -> SessionSteps:
    [place] = visit.goals
    keywords = site.lexicon.keywords[visit.steps[place]]
    picked = [site.lexicon.terms[term] for term in keywords[keywords >= 0]]
    return visit._replace(feedback_items=[(place - 1, WordChoice(picked, picked))])


def fit_content(archive: Archive, visits: list[SessionSteps]) -> Ranker:
    reader = SignalReader(unnest("goal", archive.tables), CONTENT)
    examples = sample_examples(content_queries(visits, reader), {"goal": 200_000})["goal"]
    start = untrained(CONTENT.signals, _UNITS)
    ranker = fit(examples, start, epochs=6, learning_rate=0.01, weight_decay=3e-4)
    leaning = np.array([_LEANING.get(name, 0) for name in CONTENT.signals], np.float32)
    return ranker._replace(linear=ranker.linear + leaning)


def main() -> None:
    site = load_wikispeedia(arguments(__doc__).parse_args())
    archive = site.without_history().archive()
    visits = [as_visit(trail) for trail in site.trails(site.history)]
    models: dict[str, TrainedModel] = {"content": fit_content(archive, visits)}
    random = Random(0)
    simulated = [Seeker(archive, random).visit() for _ in range(_SIMULATED_VISITS)]
    real = [with_word_choice(visit, site) for visit in visits[-_WORD_TRAILS:]]
    cut = len(real) * 9 // 10
    for name in LEARNED:
        model = fit_word_model(list(word_examples(name, real[:cut] + simulated, site.lexicon)))
        accuracy = balanced_accuracy(model, list(word_examples(name, real[cut:], site.lexicon)))
        print(
            f"{name}: the tree is right for {accuracy:.1%} of held-out words, half of them wanted"
        )
        models[name] = model
    BUNDLED_WEIGHTS.write_text(dump_weights({name: {EVERYONE: m} for name, m in models.items()}))
    print(f"Wrote {BUNDLED_WEIGHTS}")


if __name__ == "__main__":
    main()
