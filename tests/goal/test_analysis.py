import numpy as np
import pytest

from tests.support.goal_sites import PAGES, analyse, nature_lexicon, node
from wsdm_adapt.goal.text.lexicon import COLUMNS
from wsdm_adapt.text import PageText, Passage
from wsdm_adapt.text.markup import read_html


def usage(lexicon, page, word):
    terms = np.array(lexicon.find(lexicon.stems_in(word)))
    return dict(zip(COLUMNS, lexicon.usage(page, terms)[0].tolist(), strict=True))


def found(lexicon, text):
    pages, scores = lexicon.index.search(lexicon.find(lexicon.stems_in(text)))
    return pages[np.argsort(-scores)].tolist()


def plain(*texts):
    return [PageText(passages=(Passage(text),)) for text in texts]


@pytest.mark.parametrize(
    ("tag", "weight"),
    [("big", 20), ("strong", 15), ("i", 15), ("h1", 10), ("h6", 5), ("cite", 10), ("s", 5)],
)
def test_a_tag_adds_its_weight_to_an_occurrence(tag, weight):
    html = f'<p><a href="/1">walrus</a> otter</p><{tag}>puffin</{tag}>'
    lexicon = analyse([read_html(html.encode(), None, "/0"), *plain("gannet")])
    weights = [usage(lexicon, 0, word)["tag_weight"] for word in ("walrus", "puffin", "otter")]
    assert weights == pytest.approx([1, (1 + weight) / 51, 1 / 51], rel=0.01)


def test_titles_and_meta_words_are_told_apart_from_the_text():
    html = b'<title>Otters</title><meta name="keywords" content="otter, kelp"><p>An otter, a crab'
    lexicon = analyse([read_html(html, None, "/0"), *plain("gannet crab")])
    otter, kelp, crab = (usage(lexicon, 0, word) for word in ("otter", "kelp", "crab"))
    assert (otter["count"], otter["in_title"], otter["only_in_meta"]) == (2, 1, 0)
    assert (kelp["count"], kelp["in_title"], kelp["only_in_meta"]) == (0, 0, 1)
    assert 0 < crab["tf_idf"] < otter["tf_idf"] == 1
    assert not any(usage(lexicon, 1, "otter").values())
    assert found(lexicon, "kelp") == [0]


def test_a_signature_finds_its_page_first():
    lexicon = nature_lexicon()
    for page in range(len(PAGES)):
        pages, scores = lexicon.index.search([t for t in lexicon.signatures[page] if t >= 0])
        assert pages[scores.argmax()] == page


def test_a_search_that_stops_early_keeps_the_best_pages():
    lexicon = nature_lexicon()
    pages, _ = lexicon.index.search(lexicon.find(["whale"]), depth=1)
    assert pages.tolist() == [node("/whales")]
    assert found(lexicon, "the zebra") == []


def test_keywords_are_on_other_pages_too_and_are_spelled_as_words():
    lexicon = nature_lexicon()
    words = [lexicon.spellings[term] for term in lexicon.keywords[node("/whales")] if term >= 0]
    assert words[0] == "whales"
    assert set(words) == {"whales", "ocean", "sing", "krill"}


def test_each_page_is_stemmed_in_its_own_language():
    pages = plain("The horses were galloping", "Les chevaux galopaient", "Die Häuser brennen")
    lexicon = analyse(pages, ["en", "fr", "de"])
    assert [found(lexicon, word) for word in ("horse", "cheval", "Haus")] == [[0], [1], [2]]


def test_scripts_without_spaces_can_be_searched():
    lexicon = analyse(plain("鲸鱼生活在海洋里", "行星围绕恒星运行", "海洋很深"), ["zh"] * 3)
    assert found(lexicon, "海洋里的鲸鱼") == [0, 2]


def test_only_words_of_the_site_survive_in_a_query():
    assert nature_lexicon().stems_in("WHALE for jane.doe@example.org 0612345678") == ["whale"]


def test_pages_without_a_word_can_be_analysed():
    lexicon = analyse([PageText(), PageText()])
    assert lexicon.stems_in("whale") == []
    assert (lexicon.keywords == -1).all()


@pytest.mark.parametrize("languages", [("en", ""), ("", "en"), ("en-GB", "fr", "")])
def test_pages_with_and_without_a_language_are_all_analysed(languages):
    animals = ["walrus", "puffin", "otter"][: len(languages)]
    lexicon = analyse(
        [
            PageText("", language, (Passage(f"The {animal} is one of the animals"),))
            for language, animal in zip(languages, animals, strict=True)
        ]
    )
    assert [found(lexicon, animal) for animal in animals] == [[n] for n in range(len(animals))]
