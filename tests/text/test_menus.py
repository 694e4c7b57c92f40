import pytest

from tests.support.goal_sites import analyse
from wsdm_adapt.text import PageLink
from wsdm_adapt.text.markup import read_html
from wsdm_adapt.text.menus import MAX_MENU_LINKS
from wsdm_adapt.text.titles import site_name_in


def read(body, url="/docs/here"):
    return read_html(f"<html><body>{body}</body></html>".encode(), "utf-8", url)


def test_links_around_the_content_are_kept_apart_and_the_nearest_come_first():
    many = "".join(f'<a href="/{n}">Page</a>' for n in range(500))
    page = read(
        f"<header>{many}</header><main><nav><a href='next'>Next <b>one</b></a>"
        "<a href='#top'>Top</a></nav><p><a href='/text'>Text</a></p>"
        "<nav class='wsdm-adapt'><a href='/ours'>Ours</a></nav>"
    )
    assert page.links == (PageLink("/text", "Text"),)
    assert page.menu_links[:2] == (PageLink("/docs/next", "Next one"), PageLink("/0", "Page"))
    assert len(page.menu_links) == MAX_MENU_LINKS


def test_a_menus_words_are_its_links_and_not_the_pages():
    menu = '<nav><a href="/1">Whales zzyzx</a></nav>'
    lexicon = analyse([read(f"{menu}<p>Lava</p>"), read("<p>Whales</p>")])
    assert lexicon.anchor(0, 1) == lexicon.find(["whale"]) != []
    assert lexicon.best_pages(["whale", "zzyzx"])[0].tolist() == [1]


@pytest.mark.parametrize(
    "title", ["Tools · A & B", "A & B: Tools", "Tools (A & B)", "[A & B] Tools"]
)
def test_the_sites_name_is_the_rest_of_a_title(title):
    assert site_name_in(title, "Tools") == "A & B"
