from contextlib import closing

import html5lib
import pytest

from tests.support.apps import Answer, WrappedSite, page
from tests.support.canned import canned_server
from tests.support.clients import BOT, PRINT_LINK, Browser
from tests.support.controls import (
    ALL_CONTROLS,
    PAGES,
    buttons,
    document,
    feedback_items,
    nature_site,
    node,
    press,
)
from tests.support.servers import chromium
from tests.support.sites import make_site, run
from wsdm_adapt.goal.feedback import GoalMark

NEEDED = "This is what I needed"
TOUCH_LINK = b'<link rel="stylesheet" media="(pointer: coarse)" href="/_adapt/touch">'
CONTROL_HEIGHTS = """() => {
    document.querySelectorAll("details").forEach(each => each.open = true);
    return [...document.querySelectorAll("button, select, summary")].map(each => each.offsetHeight);
}"""


def test_a_site_has_no_controls_until_its_owner_asks(open_site):
    site = open_site("")
    browser = site.browser("/")
    assert buttons(browser.click("/whales")) == []
    assert "Title of /_adapt/controls/needed" in browser.post("/_adapt/controls/needed", {}).text


def test_only_the_named_controls_are_shown_or_answered(open_site):
    site = open_site('[controls]\nshow = "needed"')
    browser = site.browser("/")
    assert buttons(browser.click("/whales")) == [NEEDED]
    assert browser.post("/_adapt/controls/suggest", {"page": "/whales"}).status == 404
    assert browser.get("/_adapt/controls/suggestions?page=/whales").status == 404


def test_the_controls_are_valid_html_within_the_block_and_need_no_script_or_style(site):
    reply = site.browser("/").click("/whales")
    assert len(buttons(reply)) == 2 + 5 + 5 + 2
    assert reply.body.replace(reply.block, b"") == Browser(site.bare).get("/whales").body
    html5lib.HTMLParser(strict=True).parse(reply.body.decode())
    assert reply.block.isascii() and b"script" not in reply.block
    assert b"style" not in reply.block.replace(PRINT_LINK, b"").replace(TOUCH_LINK, b"")


def test_the_controls_are_as_large_as_a_finger_on_a_touch_screen_only(tmp_path):
    with closing(nature_site(tmp_path, "wsgi")) as site:
        browser = site.browser("/")
        html, css = browser.click("/whales").body, browser.get("/_adapt/touch").body
    with canned_server() as server, chromium() as new_tab:
        server.answers["/"] = 200, {"Content-Type": "text/html"}, html
        server.answers["/_adapt/touch"] = 200, {"Content-Type": "text/css"}, css
        for has_touch in False, True:
            tab = new_tab(has_touch=has_touch)
            tab.goto(server.origin)
            heights = tab.evaluate(CONTROL_HEIGHTS)
            assert {height >= 44 for height in heights} == {has_touch}


def test_only_a_visitor_with_a_session_is_shown_controls(site):
    for headers in {"sec-gpc": "1"}, {"user-agent": BOT}, {"cf-ray": "1"}:
        reply = site.browser("/").click("/whales", headers)
        assert reply.links and not buttons(reply)
    site.answers["/krill"] = Answer(page(), {"Cache-Control": "public, max-age=60"})
    reply = site.browser("/").click("/krill")
    assert not buttons(reply) and reply.header("cache-control") == "public, max-age=60"


def test_controls_stay_when_there_is_nothing_to_recommend_but_not_on_skipped_pages(open_site):
    site = open_site(f'{ALL_CONTROLS}[block]\nskip = "/lava"', policy="when load do begin end")
    browser = site.browser()
    assert buttons(browser.click("/whales")) == ["Suggest", NEEDED]
    assert not browser.click("/lava").block


def test_controls_follow_an_owners_template(open_site, tmp_path):
    (tmp_path / "block.html").write_text("<aside>{{ links | length }} links</aside>")
    site = open_site(f'{ALL_CONTROLS}[block]\ntemplate = "../block.html"')
    reply = site.browser().click("/whales")
    assert "<aside>5 links</aside><nav" in reply.text and NEEDED in buttons(reply)


def test_forms_reach_an_app_that_is_mounted_in_a_folder(open_site):
    site = open_site(pages={f"/docs{url}": text for url, text in PAGES.items()})
    browser = site.browser(mount="/docs")
    reply = browser.click("/docs/whales")
    assert document(reply).forms[0].action == "/docs/_adapt/controls/suggest"
    assert "Thank you" in press(browser, reply, NEEDED).text
    assert feedback_items(site) == [GoalMark(node(site, "/docs/whales"))]


def test_a_base_tag_cannot_send_the_forms_elsewhere(site):
    site.answers["/whales"] = Answer(page(head='<base href="https://cdn.example.org/">'))
    actions = [form.action for form in document(site.browser("/").click("/whales")).forms]
    assert len(actions) == 5
    assert all(action.startswith("https://example.com/_adapt/controls/") for action in actions)


def test_titles_stay_text_and_phrases_follow_the_pages_language(open_site):
    title = '<script>alert("é")</script>'
    toml = f"""{ALL_CONTROLS}[languages]\nfr = "/*"\n[block.translations.fr]
        "Suggest" = "Suggérer"
        "Suggestions" = "Idées"
        "Back to {{page}}" = "Retour à {{page}}"
    """
    site = open_site(toml, pages=PAGES | {"/krill": (title, PAGES["/krill"][1])})
    browser = site.browser("/krill")
    reply = browser.click("/whales")
    assert title in buttons(reply) and not document(reply).xpath("//script")
    browser = site.browser()
    found = document(press(browser, browser.click("/whales"), "Suggérer"))
    assert (found.get("lang"), found.findtext(".//h1")) == ("fr", "Idées")
    assert found.findtext(".//nav/a") == "Retour à Whales"
    assert title in found.text_content() and not found.xpath("//script")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('[controls]\nshow = "words"', 'add "suggest"'),
        ('[controls]\nshow = "like"', "'suggest', 'needed'"),
        ('[controls]\nstylesheet = "//cdn.example.org/a.css"', "a path on this site"),
        ('[goal]\nsearch_results = "li >"', "not a CSS selector"),
        ('[other_sites]\nsearxng = "https://example.org/search"', 'add "suggest"'),
        ('[other_sites.crawl]\nA = "example.org"', "must be an address"),
    ],
)
def test_a_mistake_in_the_settings_is_named(tmp_path, toml, message):
    config = make_site(tmp_path, ["/"], toml)
    assert message in run("recommend", "/", "-c", config, exit_code=1).stderr


def test_shadow_mode_shows_no_controls(open_site):
    site = open_site(f"{ALL_CONTROLS}[block]\nshadow = true")
    assert not site.browser("/").click("/whales").block


def test_controls_and_their_pages_follow_a_language_that_only_the_response_tells(tmp_path):
    unread = WrappedSite(tmp_path, "wsgi", ALL_CONTROLS)
    unread.answers["/a"] = Answer(page(language="ar"))
    # A page that is sent to someone with a login is never learned.
    browser = unread.browser(headers={"authorization": "Bearer x"})
    reply = browser.click("/a")
    opened = [document(press(browser, reply, label)) for label in buttons(reply)[:2]]
    unread.close()
    assert [each.findtext(".//h1") for each in opened] == ["اقتراحات", "شكرًا لك"]
    assert {(each.get("lang"), each.get("dir")) for each in opened} == {("ar", "rtl")}
