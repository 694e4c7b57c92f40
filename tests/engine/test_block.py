import html5lib
import pytest

from tests.support.clients import Browser
from tests.support.sites import make_site
from wsdm_adapt.errors import ConfigError

URLS = ["/en/a", "/en/b", "/fr/a", "/fr/b"]
LANGUAGES = '[languages]\nen = "/en/*"\nfr-CA = "/fr/*"\n'


def policy_with_reason(reason):
    return f"""
    when load do forEach n in Nodes: begin
      addSessionLink(nA, currentSession(), currentNode(), n) as offer;
      offer.reason := {reason}
    end
    """


AFTER = policy_with_reason('text("Often read after ", title(currentNode()))')


def parse(block):
    return html5lib.HTMLParser(strict=True, namespaceHTMLElements=False).parseFragment(
        block.decode()
    )


def test_the_block_is_one_labelled_landmark_with_a_list_of_plain_links(tmp_path, worker):
    site = worker(make_site(tmp_path, URLS, LANGUAGES, policy=AFTER))
    (nav,) = parse(Browser(site).get("/en/a").block)
    assert nav.get("aria-label") == nav.find("h2").text == "Suggested pages"
    assert [a.attrib for a in nav.findall("ul/li/a")] == [{"href": "/en/b"}]
    assert nav.get("data-turbo-prefetch") == "false"
    assert not any(each.tag in ("script", "style") or each.get("style") for each in nav.iter())


def test_a_reason_stays_text(tmp_path, worker):
    policy = policy_with_reason('"<script>é & {{ 7 }}</script>"')
    block = Browser(worker(make_site(tmp_path, URLS, policy=policy))).get("/en/a").block
    assert block.isascii()
    assert parse(block).find(".//small").text == "<script>é & {{ 7 }}</script>"


def test_heading_and_reasons_follow_the_pages_language(tmp_path, worker):
    phrases = """
    [block.translations.fr]
    "Suggested pages" = "À lire aussi"
    "Often read after {page}" = "Après {page}, on lit souvent"
    """
    site = worker(make_site(tmp_path, URLS, LANGUAGES + phrases, policy=AFTER))
    french, english = (parse(Browser(site).get(url).block) for url in ("/fr/a", "/en/a"))
    assert french.find(".//h2").text == "À lire aussi"
    assert french.find(".//small").text == "Après A, on lit souvent"
    assert english.find(".//small").text == "Often read after A"


def test_a_translation_with_a_stray_blank_is_refused(tmp_path, worker):
    phrases = '[block.translations.fr]\n"Part of {page}" = "Dans {titre}"'
    with pytest.raises(ConfigError, match=r"has \{titre\}, which the original lacks"):
        worker(make_site(tmp_path, URLS, phrases))


def test_the_owner_can_replace_the_template(tmp_path, worker):
    config = make_site(tmp_path, URLS, LANGUAGES + '[block]\ntemplate = "own.html"', policy=AFTER)
    own = '<aside lang="{{ language }}">{% for link in links %}{{ link.url }}{% endfor %}</aside>'
    (tmp_path / "own.html").write_text(own)
    assert '<aside lang="en">/en/b</aside></main>' in Browser(worker(config)).get("/en/a").text


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("ok\n{% for %}", r"own\.html, line 2"),
        ("{{ lnks }}", "'lnks' is undefined"),
        (None, "No such file"),
    ],
)
def test_a_bad_template_is_named_at_start(tmp_path, worker, template, expected):
    config = make_site(tmp_path, URLS, '[block]\ntemplate = "own.html"')
    if template:
        (tmp_path / "own.html").write_text(template)
    with pytest.raises(ConfigError, match=expected):
        worker(config)


def test_with_nothing_to_recommend_there_is_no_block(tmp_path, worker):
    assert Browser(worker(make_site(tmp_path, ["/"]))).get("/").block == b""
