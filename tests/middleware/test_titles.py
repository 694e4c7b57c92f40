"""Titles that depend on the request: on its language, or on a header that the page repeats."""

import pytest

from tests.support.apps import URLS, Answer, page

FRENCH = {"accept-language": "fr"}
PHRASES = """[block.translations.fr]
"Suggested pages" = "Voir aussi"
"Part of {page}" = "Dans {page}"
"""
PART_OF_THIS_PAGE = """when load do begin
  addSessionLink(nA, currentSession(), currentNode(), node("/a")) as link;
  link.reason := text("Part of ", title(currentNode()))
end"""


def negotiating(headers):
    def answer(seen):
        language = seen.headers.get("accept-language", "en")
        title = f"{language} {seen.path} | Site {language}"
        return Answer(page(title, language=language), headers)

    return dict.fromkeys(URLS, answer)


def read(site, headers, *urls):
    for url in urls:
        site.browser(headers=headers).get(url)
    site.sync()


def offered(site, headers):
    reply = site.browser(headers=headers).get("/d")
    return dict(zip(reply.links, reply.titles, strict=True))


@pytest.mark.parametrize("headers", [{"Vary": "Accept-Language"}, {}])
def test_each_language_gets_its_own_titles_whichever_came_first(site, headers):
    site.answers |= negotiating(headers)
    read(site, FRENCH, "/a")
    read(site, {}, *URLS)
    read(site, FRENCH, "/b", "/d")
    assert offered(site, FRENCH) == {"/a": "fr /a", "/b": "fr /b"}
    assert offered(site, {}).items() >= {"/a": "en /a", "/b": "en /b", "/c": "en /c"}.items()
    assert offered(site, {"accept-language": "de"}) == {"/a": "A", "/b": "B"}


def test_the_heading_and_reasons_follow_the_responses_language(open_site):
    site = open_site(PHRASES, policy=PART_OF_THIS_PAGE)
    site.answers |= negotiating({"Vary": "Accept-Language"})
    read(site, {}, *URLS)
    read(site, FRENCH, *URLS)
    block = site.browser(headers=FRENCH).get("/").block
    assert b"Voir aussi" in block and b"Dans fr /" in block and b"en /" not in block
    assert b"Part of en /" in site.browser().get("/").block


@pytest.mark.parametrize(
    ("header", "value", "echo"),
    [
        ("host", "pills.test", "pills.test"),
        ("host", "pills//example.com", "pills//example.com"),
        ("host", "buy.pills." + "x" * 300, "buy.pills." + "x" * 300),
        ("x-forwarded-host", "example.com, pills.test:81", "PILLS.TEST"),
        ("referer", "https://pills.test/", "https://pills.test/"),
        ("referer", "https://search.test/?q=cheap%20pills", "You searched for pills"),
        ("referer", "http://example.com/b?q=pills", "来自pills"),
    ],
)
def test_an_echo_is_never_believed(site, header, value, echo):
    def answer(seen):
        return Answer(page(f"Ay {echo}" if seen.headers.get(header) == value else "Ay"))

    site.answers["/a"] = answer
    for _ in range(2):
        read(site, {header: value}, "/a", "/a")
        assert site.offered()["/a"] == "Ay"


def test_a_title_may_name_the_site_and_the_page_before(open_site):
    site = open_site(urls=[*URLS, "/caf%C3%A9"])
    site.answers["/a"] = Answer(page("Café at http://example.com"))
    read(site, {"referer": "http://example.com/caf%C3%A9"}, "/a")
    assert site.offered()["/a"] == "Café at http://example.com"


def test_a_forged_host_withdraws_nothing(site):
    site.sync()
    site.answers["/a"] = lambda seen: Answer(status=404 if ":9" in seen.headers["host"] else 200)
    read(site, {"host": "example.com:9"}, "/a")
    assert "/a" in site.offered()
