import gzip
import json

import pytest

from tests.support.corpora import stored_corpus
from tests.support.sites import make_site, run
from wsdm_adapt import Engine

PAGES = [
    {"url": "/", "title": "Home | Zoo", "text": "Welcome", "links": [{"url": "a", "text": "Ay"}]},
    {"URL": "https://example.com/a", "Title": "Whales\u202e\ud800 | Zoo", "links": ["/b", "/x"]},
    {"url": "/b", "title": 1984, "text": None, "links": None, "language": "DE", "extra": {}},
    {"url": "/unlisted", "title": "Secret"},
]
LINES = "\n\n".join(map(json.dumps, PAGES))


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, ["/", "/a", "/b"])


def load(config, data, exit_code=0):
    return run("import", "pages", "-", "-c", config, "--json", input=data, exit_code=exit_code)


def test_imports_titles_and_links_once(either_store, config):
    report = {"pages": 3, "changed": 3, "unmatched": 1, "unmatched_examples": ["/unlisted"]}
    assert json.loads(load(config, gzip.compress(LINES.encode())).stdout) == report
    assert json.loads(load(config, LINES).stdout) == report | {"changed": 0}
    corpus = stored_corpus(config)
    assert list(corpus.titles) == ["Home", "Whales", "1984"]
    assert list(corpus.languages) == ["", "", "de"]
    links = zip(corpus.link_source, corpus.link_target, corpus.link_text, strict=True)
    assert list(links) == [(0, 1, "Ay"), (1, 2, "")]


def test_links_saved_with_separate_accents_reach_their_page(tmp_path):
    config = make_site(tmp_path, ["/", "/caf%C3%A9"])
    load(config, json.dumps({"url": "/", "links": ["cafe\u0301"]}))
    assert list(stored_corpus(config).link_target) == [1]


def snapshot_of(config):
    with Engine.open(config) as engine:
        return engine.snapshot


def test_a_later_file_replaces_a_page(config):
    load(config, LINES)
    load(config, '{"url": "/a", "title": "Seals", "text": ""}')
    assert list(snapshot_of(config).model.titles) == ["Home", "Seals", "1984"]
    assert list(stored_corpus(config).link_source) == [0]


def test_a_line_of_attributes_leaves_the_text_and_null_takes_one_back(config):
    load(config, LINES)
    line = {"url": "/", "Title": "Start", "price": "1.299,50 €", "tags": "a, b", "image": "/z.png"}
    report = load(config, json.dumps(line | {"attributes": {"Size": 3}})).stdout
    assert json.loads(report)["changed"] == 1
    load(config, '{"url": "/", "image": null}')
    snapshot = snapshot_of(config)
    expected = {"title": "Start", "price": 1299.5, "currency": "EUR", "tags": ("a", "b"), "size": 3}
    assert snapshot.attributes[0].known() == expected
    assert (snapshot.model.titles[0], list(snapshot.corpus.link_source)) == ("Start", [0, 1])


def test_an_export_with_keys_of_its_own_still_imports(config):
    line = {"url": "/a", "title": "Whales", "text": "Big", "published": True, "kind": "post"}
    assert "line 1, published: True is not a date" in load(config, json.dumps(line)).stderr
    assert snapshot_of(config).attributes[1].known() == {"title": "Whales"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"url": "/a", "title": ', "one whole JSON object"),
        ('{"title": "A"}', "url: Field required"),
        ('{"url": "/a", "links": [{"text": "x"}]}', "links.0.url"),
        ('{"url": "/a", "text": ["x"]}', "text: Input should be a valid string"),
        ('{"url": "/a", "heading": "A"}', "none of the keys"),
        ('{"url": "/a", "price": "1.299"}', "thousands or decimals"),
        ('{"url": "/a", "published": "01/02/2024"}', "published: '01/02/2024' is not a date"),
        ('{"url": "/a", "image": "javascript:alert(1)"}', "is not an http or https address"),
        ('{"url": "/a", "attributes": {"availble": false}}', "too like 'available'"),
        ('[{"url": "/a"}]', "JSON array"),
        ("7", "must be an object"),
        pytest.param('{"url":' + "[" * 100_000, "nested", id="deep"),
    ],
)
def test_a_bad_line_changes_nothing(config, line, message):
    output = load(config, f"{LINES}\n{line}\n", exit_code=1).output
    assert "standard input, line 8: " in output
    assert message in output
    assert not any(stored_corpus(config).titles)
