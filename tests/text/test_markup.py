import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsdm_adapt.places import Selectors, TagStep
from wsdm_adapt.text import PageText
from wsdm_adapt.text.markup import read_html
from wsdm_adapt.text.page import MAX_LINKS, MAX_TEXT, MAX_TITLE


def read(html, url="/docs/page"):
    return read_html(html.encode(), None, url)


def texts(page):
    return [passage.text for passage in page.passages]


def test_reads_the_main_content_only():
    page = read(
        """<!doctype html><html lang="en_GB"><head><title> Whales &amp;
        seals </title><meta name="description" content="Sea life"></head><body>
        <p>Banner <a href="/offer">offer</a></p>
        <main><h1>Whales</h1><nav><a href="/">Home</a></nav>
        <p>They <b>si</b>ng<script>var secret</script> to <a href="calves#young">calves</a>.
        <p hidden>Hidden</p><!-- note --><ul><li>One<li>Two</ul>
        <div class="wide wsdm-adapt"><a href="/suggested">Suggested</a></div>
        </main>After</body></html>"""
    )
    assert (page.title, page.language, page.summary) == ("Whales & seals", "en-gb", "Sea life")
    assert texts(page) == ["Whales", "They sing to calves.", "One", "Two"]
    assert page.links == (("/docs/calves", "calves"),)


def test_without_a_main_element_the_frame_is_left_out():
    page = read(
        "<header>Site</header><article><header>Headline</header>Story</article>"
        "<aside>Advert</aside><div role=navigation>Menu</div><footer>Legal</footer>"
    )
    assert texts(page) == ["Headline", "Story"]


def test_stressed_words_keep_their_tags():
    page = read("<h2>Big <em>blue</em></h2><p><b>one</b> and <b>two</b></p>")
    assert [dict(passage.marked) for passage in page.passages] == [
        {"h2": "Big blue", "em": "blue"},
        {"b": "one two"},
    ]


def test_links_are_resolved_and_named():
    page = read(
        """<base href="/wiki/"><a href="a"></a><a href="a#x">First <i>a</i></a><a href="a">Again</a>
        <a href="b"><img alt="Picture"></a><a href="javascript:go()">Script</a>
        <a href="mailto:x@example.com">Mail</a><a href="http://[bad/">Bad</a>
        <a href="card"><h3>Card</h3><p>title</p></a> after <a href="#top">Top</a>"""
    )
    assert page.links == (
        ("/wiki/a", "First a"),
        ("/wiki/b", "Picture"),
        ("/wiki/card", "Card title"),
    )


@pytest.mark.parametrize(
    ("body", "charset", "title"),
    [
        ("<title>Café</title>".encode(), None, "Café"),
        ("<title>Café</title>".encode(), "no-such-charset", "Café"),
        ("<title>Café €</title>".encode("cp1252"), "iso-8859-1", "Café €"),
        ("<meta charset=shift_jis><title>鯨</title>".encode("shift_jis"), None, "鯨"),
        ("<meta charset=latin-1><title>Café</title>".encode(), "utf-8", "Café"),
        ("<title>Café</title>".encode("utf-16"), None, "Café"),
        (b'<?xml version="1.0" encoding="utf-8"?><html><title>Old</title></html>', None, "Old"),
        (b"<body><svg><title>Icon</title></svg>", None, ""),
        (b"<title>&lt;script&gt;</title>", None, "<script>"),
        ("<title>a\u202eb\x1b[0m\u2066c</title>".encode(), None, "ab[0mc"),
    ],
)
def test_titles(body, charset, title):
    assert read_html(body, charset, "/").title == title


def test_an_empty_body_is_an_empty_page():
    assert read("") == read(" \n") == PageText(version=read("<p>").version)


def test_lengths_are_capped():
    links = "".join(f'<a href="/{n}">x</a>' for n in range(MAX_LINKS + 5))
    page = read(f"<title>{'t' * 999}</title><p>{'word ' * MAX_TEXT}</p>{links}")
    assert len(page.title) == MAX_TITLE
    assert MAX_TEXT / 2 < sum(map(len, texts(page))) <= MAX_TEXT
    assert len(page.links) == MAX_LINKS


PIECES = [b"<main>", b"</main>", b"<a href=", b"<title>", b"<svg>", b"<b>", b"</b>", b"<nav>", b">"]
PIECES += [b"&#xd800;", b"&#0;", b"<base href=//[>", b"<meta charset=utf-7>", b"+2AA-", b"<x:y>"]


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=6)))
def test_any_bytes_give_printable_text(pieces):
    page = read_html(b"".join(pieces), None, "/")
    for text in [page.title, *texts(page), *(link.text for link in page.links)]:
        assert not any(byte < 32 for byte in text.encode())


def test_markup_inside_a_word_and_notes_beside_it_leave_the_word_whole():
    page = read(
        """<p>Hump<wbr>back<sup><a href="#n1">1</a></sup> <i>w</i>hales<a href="#n2">[2]</a> of 10
        m<sup>2</sup>, <ruby>鯨<rp>(</rp><rt>くじら</rt><rp>)</rp></ruby>類
        <a href="#more">sing</a>"""
    )
    assert texts(page) == ["Humpback whales of 10 m2, 鯨類 sing"]


def test_a_marking_tag_marks_each_passage_that_it_spans_once():
    page = read("<b>one <b>two</b><div>three <i>four</i></div>five</b> six")
    assert page.passages == (
        ("one two", (("b", "one two"),)),
        ("three four", (("b", "three four"), ("i", "four"))),
        ("five six", (("b", "five"),)),
    )


def test_pages_of_one_folder_each_have_their_own_links():
    html = '<a href="?page=2">Next</a><a href="../b">Up</a><a href="/c">Top</a><a href="x">X</a>'
    assert [link.url for link in read(html, "/a/x").links] == ["/a/x?page=2", "/b", "/c"]
    assert [link.url for link in read(html, "/a/y").links] == ["/a/y?page=2", "/b", "/c", "/a/x"]


@pytest.mark.parametrize("tag", ["iframe", "template", "textarea"])
def test_a_place_may_be_an_element_whose_inside_is_not_scanned(tag):
    html = f'<p>Text</p><{tag} class="map"></{tag}>'.encode()
    [step] = read_html(html, None, "/", Selectors(place=".map")).outline.selected
    assert step == TagStep(tag, (("class", "map"),))
