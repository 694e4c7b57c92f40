import numpy as np
import pytest

from tests.support.sitemaps import describe, load, urlset
from wsdm_adapt.ingest.sitemap import SitemapError, write_graph
from wsdm_adapt.model import Chunk

GRAPH = """<graph>
  <node label="Start" audienceClass="Guest" page="Front" url="/">
    <link linktext="Learn">
      <node label="Pupils" audienceclass="Pupil" url="/pupils?tab=1">
        <link type="semantic" linktext="Who teaches" to="Our staff"/>
        <link TYPE="processlogic"><node LABEL="Exams" AudienceClass="Finalist"/></link>
        <connection><chunk label="Map"/></connection>
      </node>
    </link>
    <link><node label="Our staff" audienceClass="Guest"/></link>
    <link><node label="News" page="Front"/></link>
    <connection><chunk label="Map" xslFile="map.xsl"><url> map.xml </url></chunk></connection>
  </node>
</graph>"""


def test_a_graph_gives_nodes_pages_links_chunks_and_classes(tmp_path):
    chunk = Chunk("Map", "map.xml", "map.xsl")
    from_start = [
        ("structural", "Pupils", "Learn"),
        ("structural", "Our staff", ""),
        ("structural", "News", ""),
    ]
    from_pupils = [("semantic", "Our staff", "Who teaches"), ("processLogic", "Exams", "")]
    assert describe(load(tmp_path, GRAPH)) == {
        "nodes": [
            ("Start", "Start", "", "Guest", from_start, [chunk]),
            ("Pupils", "Pupils", "", "Pupil", from_pupils, [chunk]),
            ("Exams", "Exams", "", "Finalist", [], []),
            ("Our staff", "Our staff", "", "Guest", [], []),
            ("News", "News", "", "Guest", [], []),
        ],
        "pages": {
            "Front": ("/", ["Start", "News"]),
            "Pupils": ("/pupils?tab=1", ["Pupils"]),
            "Exams": ("/?label=Exams", ["Exams"]),
            "Our staff": ("/?label=Our%20staff", ["Our staff"]),
        },
        "audiences": [("Guest", "Start", -1), ("Pupil", "Pupils", 0), ("Finalist", "Exams", 1)],
        "chunks": {chunk},
    }


def test_pages_are_told_apart_by_their_query(tmp_path):
    model = load(tmp_path, GRAPH)
    assert model.match("", b"/", b"label=Our+staff&utm_source=x").id == "Our staff"
    assert model.match("", b"/", b"").id == "Front"
    assert model.match("", b"/", b"label=Nobody") is None


def test_the_configuration_applies_to_a_graph(tmp_path):
    toml = 'url_template = "/p/{label}"\nrenamed = {Tests = "Exams"}\n[languages]\nnl = "/p/*"'
    model = load(tmp_path, GRAPH, toml)
    exams = model.node("Tests")
    assert (model.page_of(exams).url, model.languages[exams]) == ("/p/Exams", "nl")
    with pytest.raises(SitemapError, match=r"Remove \[audiences\]"):
        load(tmp_path, GRAPH, '[audiences]\nPupil = "/p/*"')


def test_a_graph_learns_titles_but_not_links(tmp_path):
    model = load(tmp_path, GRAPH)
    learned = model.with_content("abcde", [""] * 5, np.array([4]), np.array([2]), ["x"])
    assert (learned.titles[0], list(learned.links())) == ("a", list(model.links()))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('to="Our staff"', 'to="Our stuff"', "line 5: no node .* Did you mean 'Our staff'"),
        ('"semantic"', '"semantik"', "line 5: unknown link type .* Did you mean 'semantic'"),
        (' to="Our staff"', "", "line 5: <link> needs a nested <node>"),
        ('label="News"', 'label="Pupils"', "line 11: the label 'Pupils' is taken"),
        ('label="News"', "", "line 11: <node> needs a label"),
        ('label="News"', 'label="News" url="/news"', "line 11: the page 'Front' has two URLs"),
        ('"News" page="Front"', '"News" url="/"', "line 11: .* both have the URL /"),
        ('url="/"', 'url="//evil.test/"', "line 2: .* not the URL of a page"),
        ('<chunk label="Map"/>', '<chunck label="Map"/>', "line 7: .* Did you mean 'chunk'"),
        ('<chunk label="Map"/>', '<node label="Map"/>', "line 7: <node> goes in <graph> or <link>"),
        ('<chunk label="Map"/>', '<chunk label="Map" xslFile="b"/>', "line 12: .* another chunk"),
        (GRAPH, "<graph/>", "no <node>"),
        (GRAPH, "<graph>" + "".join(f'<node label="{n}"><link>' for n in range(999)), "depth"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_line(tmp_path, old, new, message):
    with pytest.raises(SitemapError, match=message):
        load(tmp_path, GRAPH.replace(old, new))


def test_a_misspelt_attribute_is_reported(tmp_path, caplog):
    load(tmp_path, GRAPH.replace("audienceclass", "audianceClass"))
    assert "line 4: the attribute 'audianceClass' is ignored. Did you mean" in caplog.text


@pytest.mark.parametrize(
    ("text", "toml"),
    [
        (GRAPH, ""),
        (
            urlset("/s/deep", "/é?a=1&amp;b=2", "/", "/s"),
            '[audiences]\nS = "/s/*"\n[languages]\nnl = "/s"',
        ),
        (urlset("https://a.test/", "https://b.test/", "https://b.test/x"), ""),
        (urlset(*("/x" * depth for depth in range(1, 200))), ""),
    ],
    ids=["graph", "classes", "hosts", "deep"],
)
def test_an_exported_graph_reads_back_the_same(tmp_path, text, toml):
    model = load(tmp_path, text, toml)
    copy = load(tmp_path, write_graph(model))
    assert describe(copy) == describe(model)
    assert copy.hosts == model.hosts
