"""Simulated sites whose visitors click through menus to the pages that they need.

None of the public data sets is such a site, and most small ones are. They help to fit the
bundled weights. No reported figure comes from them.
"""

from collections.abc import Iterator

import numpy as np

from wsdm_adapt.arrays import pointers, row_numbers
from wsdm_adapt.history import Segment, ViewLog
from wsdm_adapt.model import Model, model_from_urls
from wsdm_adapt.text import Corpus
from wsdm_adapt.text.builder import corpus_from_pages
from wsdm_adapt.text.page import PageLink, PageText, Passage

_WRONG_TURNS = 0.15
_SECOND_ERRANDS = 0.25

# A page is the choices that lead to it from the home page, which is ().
Place = tuple[int, ...]


def simulated_site(seed: int, sessions: int) -> tuple[Model, Corpus, Segment]:
    """The seed also decides the size, and whether the URLs show the menus or the text is known."""
    random = np.random.default_rng(seed)
    places = list(_tree((), int(random.integers(2, 5)), random))
    # Like an A-Z index: it links to every page, and nobody is looking for it.
    index = (len(places),)
    node = {place: number for number, place in enumerate([*places, index])}
    separator = "-" if seed % 4 == 0 else "/"
    model = model_from_urls(["/" + separator.join(f"p{i}" for i in place) for place in node])
    topic = {place: int(random.integers(len(places) // 4 + 1)) for place in places}

    texts = [_text(place, node, topic, random) for place in places]
    everything = [passage for text in texts for passage in text.passages]
    links = tuple(PageLink(str(number), "") for number in range(len(places)))
    texts.append(
        PageText("Index", "en", (Passage(" ".join(p.text[:12] for p in everything)),), links)
    )
    known = dict.fromkeys(range(len(texts)) if seed % 3 else (), "en")
    corpus = corpus_from_pages(model.size, known, texts.__getitem__, lambda url, _: int(url))

    trails = list(_trails(places, topic, sessions, random))
    pages = np.array([node[place] for trail in trails for place in trail], np.int32)
    session = row_numbers(pointers(np.array([len(trail) for trail in trails]))).astype(np.int64)
    log = ViewLog(session, np.arange(len(pages)), pages, np.zeros(len(pages), np.bool_))
    return model, corpus, Segment.build(log, model.size, indexed=False)


def _tree(place: Place, depth: int, random: np.random.Generator) -> Iterator[Place]:
    yield place
    if len(place) < depth and random.random() > 0.2 * len(place):
        for choice in range(random.integers(3, 9)):
            yield from _tree((*place, choice), depth, random)


def _text(
    place: Place, node: dict[Place, int], topic: dict[Place, int], random: np.random.Generator
) -> PageText:
    """Words of its sections and of its topic; links to its children and to some of its topic."""
    subjects = [node[place[:depth]] for depth in range(1, len(place) + 1)] + [-1 - topic[place]] * 2
    numbers = (20 * (subject + len(node)) + random.integers(20, size=15) for subject in subjects)
    letters = str.maketrans("0123456789", "bcdfghjkmn")
    words = " ".join(f"w{number}x".translate(letters) for some in numbers for number in some)
    linked = [
        other
        for other in topic
        if other[:-1] == place or (topic[other] == topic[place] and random.random() < 0.4)
    ]
    links = tuple(PageLink(str(node[other]), "") for other in linked)
    return PageText(words[:12], "en", (Passage(words),), links)


def _trails(
    places: list[Place], topic: dict[Place, int], count: int, random: np.random.Generator
) -> Iterator[list[Place]]:
    appeal = random.pareto(1.2, len(places)) + 0.1
    appeal[0] = 0
    topics = np.array(list(topic.values()))
    sections = np.array([place[0] if place else -1 for place in places])
    # Visitors who come to one page often want one same other page, for reasons that no text shows.
    sequel = random.integers(1, len(places), size=len(places))
    from_home = random.uniform(0.2, 0.9)

    def wanted_after(page: int) -> int:
        if page and random.random() < 0.35:
            return int(sequel[page])
        odds = appeal.copy()
        if page:
            odds *= (
                1 + len(places) / 3 * (topics == topics[page]) + 8 * (sections == sections[page])
            )
        return int(random.choice(len(places), p=odds / odds.sum()))

    # Fixed routes, such as forms and courses, that cross at a few pages.
    crossings = random.choice(len(places), 3)
    routes = [
        [
            random.choice(crossings) if random.random() < 0.3 else random.integers(len(places))
            for _ in range(random.integers(2, 6))
        ]
        for _ in range(random.integers(2, 12))
    ]
    on_a_route = random.choice([0, 0.2, 0.9])

    for _ in range(count):
        if random.random() < on_a_route:
            route = routes[random.integers(len(routes))]
            yield [places[page] for page in route if random.random() < 0.95] or [()]
            continue
        page = 0 if random.random() < from_home else wanted_after(0)
        trail = [places[page]]
        for _ in range(random.geometric(1 - _SECOND_ERRANDS)):
            page = wanted_after(page)
            _walk(trail, places[page], topic, random)
        yield trail


def _walk(
    trail: list[Place], goal: Place, topic: dict[Place, int], random: np.random.Generator
) -> None:
    while (here := trail[-1]) != goal:
        if topic[here] == topic[goal] and random.random() < 0.4:
            trail.append(goal)
        elif goal[: len(here)] == here:
            wrong = (*here, int(random.integers(8)))
            if wrong in topic and wrong != goal[: len(wrong)] and random.random() < _WRONG_TURNS:
                trail += [wrong, here]
            trail.append(goal[: len(here) + 1])
        elif here[0] != goal[0]:
            trail.append(goal[:1])  # The main menu is on every page.
        else:
            is_in_side_menu = goal[: len(here) - 1] == here[:-1] and random.random() < 0.6
            trail.append(goal[: len(here)] if is_in_side_menu else here[:-1])
