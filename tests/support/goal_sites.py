"""A small site about the sea and the sky, for goal."""

import json

from tests.support.sites import make_site, run
from wsdm_adapt.goal.text.analysis import WordAnalyser
from wsdm_adapt.goal.text.lexicon import lexicon_of
from wsdm_adapt.text import PageLink, PageText, Passage
from wsdm_adapt.text.builder import corpus_from_pages

GOAL = '[policy]\nuse = "goal"\n'
# By URL: title, text, links.
PAGES = {
    "/": ("Nature", "An almanac of whales and planets.", ["/whales", "/planets"]),
    "/whales": ("Whales", "Whales cross the ocean. Whales sing and eat krill.", ["/krill", "/"]),
    "/krill": ("Krill", "Krill swarm in the cold ocean and graze on plankton.", ["/plankton"]),
    "/plankton": ("Plankton", "Plankton drift in the ocean, and krill graze there.", []),
    "/orcas": ("Orcas", "Orcas are whales that hunt in the cold ocean, and sing.", []),
    "/planets": ("Planets", "Planets orbit a star. A telescope shows planets.", ["/mars", "/"]),
    "/mars": ("Mars", "Mars is among the rocky planets, with craters and an orbit.", ["/comets"]),
    "/comets": ("Comets", "Comets orbit a star, and a telescope shows their ice.", []),
    "/moons": ("Moons", "Moons orbit planets, and have craters and ice.", []),
}


def make_goal_site(folder, toml=GOAL, **options):
    config = make_site(folder, PAGES, toml, **options)
    with (folder / "pages.jsonl").open("w") as file:
        for url, (title, text, targets) in PAGES.items():
            links = [{"url": target, "text": PAGES[target][0]} for target in targets]
            print(json.dumps({"url": url, "title": title, "text": text, "links": links}), file=file)
    run("import", "pages", folder / "pages.jsonl", "-c", config)
    return config


def node(url):
    return list(PAGES).index(url)


def analyse(pages, languages=None):
    """`pages` are `PageText`s, whose links' URLs are "/" and a page's number."""
    languages = dict(enumerate(languages or ["en"] * len(pages)))
    at = lambda url, source: int(url[1:])  # noqa: E731
    analyser = WordAnalyser(len(pages))
    corpus = corpus_from_pages(len(pages), languages, pages.__getitem__, at, analyser=analyser)
    return lexicon_of(corpus)


def nature_lexicon():
    def page(title, text, targets):
        links = tuple(PageLink(f"/{node(url)}", PAGES[url][0]) for url in targets)
        return PageText(title, "en", (Passage(text),), links)

    return analyse([page(*parts) for parts in PAGES.values()])
