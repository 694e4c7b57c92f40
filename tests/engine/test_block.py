import re
import tomllib
from pathlib import Path

import html5lib
import pytest

from tests.support.apps import Answer, Host, page
from tests.support.clients import Browser
from tests.support.sites import make_site
from wsdm_adapt import Engine
from wsdm_adapt.config import load_config
from wsdm_adapt.engine.block.shown_reasons import BUNDLED_REASONS
from wsdm_adapt.engine.block.translation import Phrase, Translator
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


# Reasons

# What is sent to such a visitor is never learned, so titles and languages stay as they were.
SIGNED_IN = {"authorization": "Bearer x"}
SECTION = ["/docs/", *(f"/docs/{name}" for name in "abcdefg")]


def reasons(reply):
    return [each.text for each in parse(reply.block).iter("small")]


def test_a_bundled_reason_is_shown_once_and_only_if_it_names_another_page(tmp_path, worker):
    trails = [["/docs/a", "/docs/b"], ["/docs/a", "/docs/c"]] * 5
    config = make_site(tmp_path, SECTION, sessions=trails)
    with Engine.open(config) as engine:
        given = [link.reason for link in engine.recommend(["/docs/a", "/docs/g"])]
    visitor = Browser(worker(config), SIGNED_IN)
    first, second = visitor.click("/docs/a"), visitor.click("/docs/g")
    assert (len(first.links), reasons(first)) == (5, [])
    assert reasons(second) == ["Often read after A"]
    assert given.count("Often read after A") == 2 and all(given)


def test_a_template_is_given_every_reason(tmp_path, worker):
    config = make_site(tmp_path, SECTION, '[block]\ntemplate = "own.html"')
    (tmp_path / "own.html").write_text("{% for link in links %}[{{ link.reason }}]{% endfor %}")
    assert Browser(worker(config)).get("/docs/").text.count("[Part of Docs]") == 5


@pytest.mark.parametrize("use", ['"own.asl"', '["knn", "own.asl"]'])
def test_an_owners_reasons_are_all_shown(tmp_path, worker, use):
    (tmp_path / "own.asl").write_text(policy_with_reason('text("After ", title(currentNode()))'))
    config = make_site(tmp_path, SECTION, f"[policy]\nuse = {use}")
    assert reasons(Browser(worker(config)).get("/docs/a")) == ["After A"] * 5


def test_pins_say_once_that_they_are_featured(tmp_path, worker):
    config = make_site(tmp_path, SECTION, '[editorial.pin]\n"/*" = ["/docs/b", "/docs/c"]')
    assert reasons(Browser(worker(config)).get("/docs/a")) == ["Featured on this site"]


# Bundled languages


def speaking(language):
    host = Host()
    host.answers = {url: Answer(page("C++", language=language)) for url in URLS}
    return host.wsgi


def heading(reply):
    return parse(reply.block).findtext(".//h2")


def test_the_first_view_is_in_the_language_of_its_response(tmp_path, worker):
    expected = {
        "de-AT": "Empfohlene Seiten",
        "zh": "推荐页面",
        "zh_CN": "推荐页面",
        "zh-Hans-HK": "推荐页面",
        "zh-TW": "推薦頁面",
        "zh-Hant-HK": "推薦頁面",
        "fi": "Suggested pages",
        "en-GB": "Suggested pages",
    }
    urls, host = [f"/{language}" for language in expected], Host()
    host.answers = {url: Answer(page(language=url[1:])) for url in urls}
    site = worker(make_site(tmp_path, urls), host.wsgi)
    assert {url[1:]: heading(Browser(site, SIGNED_IN).get(url)) for url in urls} == expected


@pytest.mark.parametrize(
    ("language", "expected"),
    [("pt-BR", "Em outro site: X"), ("pt-PT", "Noutro site: X"), ("pt-AO", "Noutro site: X")],
)
def test_portuguese_follows_the_region(tmp_path, language, expected):
    translator = Translator(load_config(make_site(tmp_path, URLS)))
    assert translator.translate(language, "On another site: X") == expected


@pytest.mark.parametrize(
    ("toml", "expected"),
    [
        ('[block]\nheading = "Suggested pages"', "Suggested pages"),
        ('[block]\nheading = "Popular on this site"', "Popular on this site"),
        ('[block]\nheading = "More"\n[block.translations.de]\nMore = "Mehr"', "Mehr"),
        ('[block.translations.de]\n"Suggested pages" = "Lesetipps"', "Lesetipps"),
    ],
)
def test_the_owners_words_come_before_the_bundled_ones(tmp_path, worker, toml, expected):
    site = worker(make_site(tmp_path, URLS, toml, policy=AFTER), speaking("de-CH"))
    reply = Browser(site).get("/en/a")
    assert (heading(reply), reasons(reply)[0]) == (expected, "Oft gelesen nach „A“")


def test_titles_keep_their_own_direction_on_a_right_to_left_page(tmp_path, worker):
    reply = Browser(worker(make_site(tmp_path, URLS, policy=AFTER), speaking("ar"))).get("/en/a")
    assert {each.get("dir") for each in parse(reply.block).iter("a")} == {"auto"}
    assert "\u2068A\u2069" in reasons(reply)[0]


def test_every_language_has_every_phrase_that_the_manual_lists():
    root = Path(__file__).parents[2]
    listed = {}
    for table, name, header in ("block", "block", "Policy"), ("controls", "controls", "Where"):
        rows = (root / f"docs/{name}.md").read_text().partition(f"\n| {header} |")[2]
        cells = [row.split("|")[2] for row in rows.partition("\n\n")[0].splitlines()[2:]]
        listed[table] = set(re.findall("`(.+?)`", "".join(cells)))
    assert listed["block"] == {*BUNDLED_REASONS, "On another site: {site}"}
    expected = {
        "block": {"Suggested pages", *listed["block"]},
        "controls": listed["controls"] - listed["block"],
    }
    files = list(root.glob("src/wsdm_adapt/engine/block/languages/*.toml"))
    assert len(files) >= 12
    for file in files:
        tables = tomllib.loads(file.read_text("utf-8"))
        assert {name: set(table) for name, table in tables.items()} == expected, file
        for original, text in (tables["block"] | tables["controls"]).items():
            assert sorted(Phrase(original).blanks) == sorted(Phrase(text).blanks), (file, original)
