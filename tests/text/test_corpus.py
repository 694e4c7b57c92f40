import random
from itertools import product

import numpy as np
import pytest

from wsdm_adapt.text import Corpus, PageLink, PageText, Passage
from wsdm_adapt.text.builder import corpus_from_pages
from wsdm_adapt.text.vectors import first_of_groups
from wsdm_adapt.text.words import TermNumbers

WORDS = ["".join(letters) + "ox" for letters in product("bdfgklmnprtv", "aiou", "bdfgklmnprtv")]


def page(*texts, title="", language="en", links=()):
    links = tuple(PageLink(f"/{target}", f"to {target}") for target in links)
    return PageText(title, language, tuple(map(Passage, texts)), links)


def build(pages):
    """None stands for a page that has not been read."""
    languages = {node: page.language for node, page in enumerate(pages) if page}
    return corpus_from_pages(len(pages), languages, pages.__getitem__, lambda url, _: int(url[1:]))


def terms(corpus, node):
    row = corpus.term_ids[corpus.term_ptr[node] : corpus.term_ptr[node + 1]]
    return {corpus.terms[term] for term in row}


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en-gb", "The Whales were swimming in 1999", {"whale", "swim"}),
        ("de", "Die Katzen und der Hund", {"katz", "hund"}),
        ("", "Les chevaux sont dans les maisons", {"cheval", "maison"}),
        ("zh", "鲸鱼唱歌 whale", {"鲸鱼", "鱼唱", "唱歌", "whale"}),
        ("hi", "किताब", {"किताब"}),
        ("tlh", "Qapla batlh", {"qapla", "batlh"}),
    ],
)
def test_terms_follow_the_language(language, text, expected):
    assert terms(build([page(text, language=language), page("zebra")]), 0) == expected


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (["Acme", "A - b | Acme", "C | Acme", "D | Acme"], ["Acme", "A - b", "C", "D"]),
        (["A — Docs — Acme", "B — Docs — Acme", "C — Acme"], ["A", "B", "C"]),
        (["Acme: A", "Acme: B", "Acme: C"], ["A", "B", "C"]),
        (["Acme", "Acme", "Acme", "Contact"], ["", "", "", "Contact"]),
        (["A - x", "B - x", "C", "D"], ["A - x", "B - x", "C", "D"]),
        (["A | Acme"], ["A | Acme"]),
    ],
)
def test_titles_lose_what_most_share(titles, expected):
    assert list(build([page(title=title) for title in titles]).titles) == expected


def test_shared_text_and_links_are_removed_in_each_language():
    english = [page(WORDS[n], "Copyright notice", links=[7]) for n in range(4)]
    french = [page(WORDS[n], "Mentions légales", language="fr", links=[0]) for n in range(4, 7)]
    corpus = build([*english, *french, page("zebra", links=[1, 2, 7])])
    assert [len(terms(corpus, node)) for node in range(8)] == [1] * 8
    links = zip(corpus.link_source, corpus.link_target, corpus.link_text, strict=True)
    assert list(links) == [(7, 1, "to 1"), (7, 2, "to 2")]


@pytest.mark.parametrize("sizes", [(9, 5, 3), (150, 100, 50)])
def test_vectors_put_each_topic_together(sizes):
    chance = random.Random(1)
    topic = np.repeat(range(3), sizes)
    pages = [page(" ".join(chance.sample(WORDS[t * 60 : t * 60 + 60], 30))) for t in topic]
    corpus = build([*pages, None])
    likeness = corpus.vectors[:-1] @ corpus.vectors[:-1].T
    for node, own in enumerate(topic):
        assert likeness[node, topic == own].mean() > likeness[node, topic != own].max()
    assert corpus.vectors.shape[1] == min(128, len(pages) - 1)
    assert np.allclose(likeness.diagonal(), 1, atol=1e-4)
    assert not corpus.vectors[-1].any()


def test_similarity():
    corpus = build([page("whale seal"), page("whales seals"), page("seal tax"), page("vat"), None])
    assert corpus.similarity(0, 1) == pytest.approx(1)
    assert 0 < corpus.similarity(0, 2) < 0.5
    assert corpus.similarity(0, 3) == corpus.similarity(0, 4) == corpus.similarity(0, 99) == 0
    assert (corpus.tf_idf() @ corpus.tf_idf().T)[0, 2] == pytest.approx(corpus.similarity(0, 2))


def test_near_duplicates_are_grouped_but_thin_pages_are_not():
    article, footer = " ".join(WORDS[:100]), " ".join(WORDS[500:560])
    texts = [" ".join(WORDS[200:300]), article, article + " printable", " ".join(WORDS[50:150])]
    texts += [article, "Coming shortly", "Coming shortly", "", ""]
    corpus = build(
        [
            None,
            *(
                page(text, footer, title=" ".join(WORDS[400 + 9 * n :][:9]))
                for n, text in enumerate(texts)
            ),
        ]
    )
    assert corpus.duplicate_of.tolist() == [0, 1, 2, 2, 4, 2, 6, 7, 8, 9]


@pytest.mark.parametrize("pages", [[], [None], [page()], [page("whale")], [page("whale")] * 3])
def test_a_site_with_nothing_to_tell_apart(pages):
    corpus = Corpus(build(pages).to_bundle())
    assert corpus.to_bundle().keys() == Corpus.empty(0).to_bundle().keys()
    assert corpus.duplicate_of.tolist() == list(range(len(pages)))
    assert not corpus.vectors.any()


def test_words_that_may_be_a_sites_subject_are_kept():
    numbers = TermNumbers("en", {})
    assert (
        min(numbers[word] for word in ["course", "research", "system", "web", "information"]) >= 0
    )
    assert numbers["the"] == numbers["which"] == -1


def test_a_chain_of_pairs_makes_one_group():
    left, right = np.array([[7, 3], [5, 7], [5, 1], [6, 1], [4, 2]]).T
    assert first_of_groups(8, left, right).tolist() == [0, 1, 2, 1, 2, 1, 1, 1]
