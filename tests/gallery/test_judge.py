"""The gallery's judge passes a block that is placed well, and names each way of missing."""

import pytest

from gallery.judge import find_faults, measure
from gallery.sites import SamplePage
from gallery.visits import open_tab
from gallery.workspace import GalleryError
from tests.support.servers import HEADLESS_SHELL, find_program

PAGE = SamplePage("article", "/", "article", either_side=".pager")
HTML = """<!doctype html>
<style>body {{ margin: 0 40px }} main {{ display: flex }} #column {{ flex: 1 }} {style}</style>
<main>
  <div id="column">
    <article><h1>Tides</h1>{top}<p>{words}</p><ul><li>Neap{item}</ul>{end}</article>
    <p class="pager">Next page</p>{pager}<p>Share this</p>{column}
  </div>
  <aside>Elsewhere</aside>{main}
</main>
<footer>Small print</footer>{body}"""
BLOCK = """<nav class="wsdm-adapt"><h2>Suggested pages</h2>
<ul><li><a href="/moon">The moon</a> <small>Often read next</small></ul></nav>"""
PLACES = ["top", "item", "end", "pager", "column", "main", "body"]


@pytest.fixture(scope="module")
def tab():
    find_program(HEADLESS_SHELL)
    with open_tab() as opened:
        yield opened


def layout(tab, places, style="", page=PAGE):
    blocks = {place: BLOCK if place in places else "" for place in PLACES}
    tab.set_content(HTML.format(style=style, words="The sea comes and goes. " * 30, **blocks))
    return measure(tab, page)


@pytest.fixture(scope="module")
def plain(tab):
    return layout(tab, [])


@pytest.mark.parametrize("place", ["end", "pager"])
def test_a_block_just_after_the_text_passes(tab, plain, place):
    assert find_faults(plain, layout(tab, [place])) == []


@pytest.mark.parametrize(
    ("places", "style", "fault"),
    [
        ([], "", "no block"),
        (["end", "body"], "", "2 blocks"),
        (["top"], "", "not below the text"),
        (["item"], "", "inside a list"),
        (["column"], "", "after 'Share this'"),
        (["main"], "", "moves 'The sea"),
        (["end"], "nav { display: none }", "no visible link"),
        (["end"], "nav { margin-left: -12px }", "12 px outside the column"),
        (["end"], "h2 { margin-left: -12px }", "12 px outside the column"),
        (["end"], "nav { margin-left: 90px }", "indented by 90 px"),
        (["end"], "nav { width: 300px }", "only 300 px wide"),
        (["end"], "nav { margin-top: 200px }", "px below the text"),
        (["end"], "nav { height: 0 }", "overlaps"),
        (["end"], "nav { font-size: 13px }", "13 px links under 16 px text"),
        (["end"], "small { font-size: 8px }", "8 px type"),
        (["end"], "nav { background: navy }", "contrast"),
        (["end"], "nav { position: relative; z-index: -1 }", "cannot be clicked"),
        (["end"], "nav { width: 2000px }", "widens the page"),
        (["end"], "nav { margin-bottom: -150px }", "moves 'Next page'"),
        (["end"], "aside { padding-top: 9px }", "moves 'Elsewhere'"),
        (["end"], "footer { display: none }", "changes what else is visible"),
    ],
)
def test_a_miss_is_named(tab, plain, places, style, fault):
    assert fault in "; ".join(find_faults(plain, layout(tab, places, style)))


def test_a_heading_may_hang_in_the_margin_as_the_themes_own_do(tab):
    style = "h1, h2 { margin-left: -12px }"
    assert find_faults(layout(tab, [], style), layout(tab, ["end"], style)) == []


def test_a_selector_that_finds_nothing_is_an_error(tab):
    lost = layout(tab, ["end"], page=SamplePage("article", "/", "#absent"))
    with pytest.raises(GalleryError, match="finds no visible text"):
        find_faults(lost, lost)
