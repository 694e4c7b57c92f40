import numpy as np
import pytest

from wsdm_adapt.model import Audience, LinkType, NodeLink, Rules, model_from_urls


def parents(model):
    return {model.node_ids[link.target]: model.node_ids[link.source] for link in model.links()}


def test_each_node_hangs_from_its_nearest_listed_ancestor():
    model = model_from_urls(["/a/b/c", "/a/index.html", "/", "/x/y", "/x/y?page=2", "/?p=1"])
    assert parents(model) == {
        "/a/b/c": "/a/index.html",
        "/a/index.html": "/",
        "/x/y": "/",
        "/x/y?page=2": "/x/y",
        "/?p=1": "/",
    }
    assert {link.type for link in model.links()} == {LinkType.STRUCTURAL}


def test_no_parent_is_invented():
    model = model_from_urls(["/wiki/A", "/wiki/B"])
    assert (model.size, model.link_count) == (2, 0)


@pytest.mark.parametrize(
    ("url", "title"),
    [
        ("/", "Home"),
        ("/docs/getting-started/", "Getting started"),
        ("/docs/index.php", "Docs"),
        ("/library/os.path.html", "Os.path"),
        ("/wiki/Jean-Paul_%C3%89lie", "Jean-Paul Élie"),
        ("/item/42", "Item 42"),
        ("/?label=Past+theses", "Past theses"),
        ("/a%E2%80%AEb%0A", "Ab"),
    ],
)
def test_a_title_comes_from_the_url(url, title):
    assert model_from_urls([url]).titles == [title]


def test_a_class_is_rooted_at_its_shallowest_page():
    rules = Rules(audiences={"Student": ["/study/*"], "Nobody": ["/none/*"]})
    model = model_from_urls(["/study/a", "/news", "/", "/study"], rules)
    assert model.audiences == [Audience("Visitor", 2, -1), Audience("Student", 3, 0)]
    assert model.audience_index.tolist() == [1, 0, 0, 1]


def test_the_shallowest_class_is_on_top_when_no_page_is_left_for_visitors():
    rules = Rules(audiences={"Staff": ["/staff/*"], "Public": ["*"]})
    model = model_from_urls(["/staff/a", "/"], rules)
    assert model.audiences == [Audience("Public", 1, -1), Audience("Staff", 0, 0)]


def test_content_adds_titles_languages_and_semantic_links():
    listed = model_from_urls(["/", "/fr/", "/b"], Rules(languages={"FR": ["/fr/*"]}))
    source, target = np.array([2, 2, 0]), np.array([1, 1, 2])
    model = listed.with_content(["Start", "", ""], ["en", "en", ""], source, target, "xyz")
    assert (model.titles, model.languages) == (["Start", "Fr", "B"], ["en", "fr", ""])
    assert model.links_from(2) == [NodeLink(LinkType.SEMANTIC, 2, 1)]
    assert [model.link_text(link) for link in model.links_from(0)] == ["", "", "z"]
    assert model.fingerprint == listed.fingerprint
    assert (listed.titles[0], listed.link_count) == ("Home", 2)


def test_the_fingerprint_follows_order_and_rules():
    variants = [
        model_from_urls(["/", "/a"]),
        model_from_urls(["/a", "/"]),
        model_from_urls(["/", "/a"], Rules(renamed={"/b": "/a"})),
        model_from_urls(["/", "/a"], Rules(languages={"nl": ["/a"]})),
    ]
    assert len({model.fingerprint for model in variants}) == 4
    assert model_from_urls(["/", "/a"]).fingerprint == variants[0].fingerprint


def test_tags_are_stable_and_unique_even_when_hashes_collide():
    colliding = ["/plumless", "/buckeroo"]
    assert model_from_urls(colliding[:1]).tags == model_from_urls(colliding[1:]).tags
    model = model_from_urls(["/", *colliding])
    assert [model.node_by_tag[tag] for tag in model.tags] == [0, 1, 2]
    assert model_from_urls(["/new", "/"]).tags[1] == model.tags[0]
