"""Recommenders over a small site in memory, asked and answering by URL."""

import json

import numpy as np

from tests.support.sites import FIRST_START, run
from wsdm_adapt.history import Segment, Steps, ViewLog
from wsdm_adapt.model import model_from_urls
from wsdm_adapt.recommend import build_tables, built_in
from wsdm_adapt.recommend.structure import read_structure
from wsdm_adapt.text import Corpus

FLAT = [f"/p{number}" for number in range(40)]


def segment(model, trails):
    """Oldest first. A URL with a "+" before it was reached by a link of ours."""
    views = [
        (number, (FIRST_START + 600 * number + place) * 10**6, url.lstrip("+"), url[0] == "+")
        for number, trail in enumerate(trails)
        for place, url in enumerate(trail)
    ]
    session, time, urls, offered = zip(*views, strict=True) if views else [()] * 4
    nodes = np.array([model.match_url(url).node for url in urls], np.int32)
    log = ViewLog(np.array(session, int), np.array(time, int), nodes, np.array(offered, bool))
    return Segment.build(log, model.size, indexed=False)


class Advice:
    def __init__(self, urls=FLAT, trails=(), steps=(), weights=None):
        """Each step is (source, target, day, count), with "+" as in `segment`."""
        self.model = model = model_from_urls(urls)
        counts = [(self.node(a), self.node(b.lstrip("+")), *rest) for a, b, *rest in steps]
        offered = np.array([step[1][0] == "+" for step in steps], bool)
        anonymous = Steps(*np.array(counts, np.int32).reshape(-1, 4).T, offered)
        corpus = Corpus.empty(model.size)
        self.tables = build_tables(segment(model, trails), anonymous, read_structure(model, corpus))
        self.recommenders = built_in(self.tables, model, corpus, weights)

    def node(self, url):
        return self.model.match_url(url).node

    def reasons(self, *trail, name="blend", limit=5):
        allowed = np.ones(self.model.size, bool)
        picks = self.recommenders[name].rank([*map(self.node, trail)], limit, allowed)
        return {self.model.page_of(pick.node).url: pick.reason for pick in picks}

    def urls(self, *trail, **options):
        return list(self.reasons(*trail, **options))

    def score(self, trail, url, name="blend"):
        return self.recommenders[name].score([*map(self.node, trail)], self.node(url))


def checked_picks(recommender, views, limit, allowed):
    """What `rank` gives, which must be unseen, allowed, distinct and best first."""
    picks = recommender.rank(views, limit, allowed)
    nodes, scores = [pick.node for pick in picks], [pick.score for pick in picks]
    assert len(set(nodes)) == len(nodes) <= limit
    assert not set(nodes) & set(views)
    assert allowed[nodes].all()
    assert scores == sorted(scores, reverse=True)
    assert scores == [recommender.score(views, node) for node in nodes]
    return picks


def import_texts(config, texts, links=None):
    path = config.parent / "pages.jsonl"
    with path.open("w") as file:
        for url, text in texts.items():
            targets = [{"url": target, "text": ""} for target in (links or {}).get(url, ())]
            page = {"url": url, "title": url.strip("/").title(), "text": text, "links": targets}
            print(json.dumps(page), file=file)
    run("import", "pages", path, "-c", config)


def prose(subject, words=30):
    """Distinct words that only texts on the same subject share."""
    return " ".join(f"{subject}{chr(97 + i // 20)}{chr(97 + i % 20)}x" for i in range(words))
