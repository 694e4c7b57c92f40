import gzip
import re

import pytest

from tests.support.sitemaps import DECLARATION, NAMESPACE, configure, load, urlset
from wsdm_adapt.ingest.sitemap import SitemapError, document, read_sitemap, standard, write_urlset

CLEAN = urlset("https://a.test/", "https://a.test/café?x=1&amp;y=2")
XHTML = 'xmlns:xhtml="http://www.w3.org/1999/xhtml"'


@pytest.mark.parametrize(
    "text",
    [
        gzip.compress(CLEAN.encode()),
        "\ufeff" + CLEAN,
        "\r\n \n" + CLEAN,
        CLEAN.replace("UTF-8", "UTF-16").encode("utf-16"),
        CLEAN.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        CLEAN.replace(NAMESPACE, ""),
        CLEAN.replace(
            "www.sitemaps.org/schemas/sitemap/0.9", "www.google.com/schemas/sitemap/0.84"
        ),
        re.sub(r"<(/?)(url|loc)", r"<\1s:\2", CLEAN).replace("xmlns", "xmlns:s"),
        CLEAN.replace("&amp;", "&")
        .replace("<loc>", "<loc>\n <![CDATA[")
        .replace("</loc", "]]>\n</loc"),
        CLEAN.replace("</loc>", "</loc><lastmod>yesterday</lastmod>"),
        CLEAN.replace("<loc>", "<!-- note --><loc>") + "<!-- cached -->",
        CLEAN.replace("<urlset", '<?xml-stylesheet type="text/xsl" href="/map.xsl"?><urlset'),
        CLEAN.replace("https://a.test/café", "café"),
        CLEAN.replace("https://a.test", ""),
        CLEAN.replace("https://", ""),
        CLEAN.replace("a.test/<", "a.test<"),
    ],
)
def test_a_file_as_it_is_really_saved_gives_the_same_pages(tmp_path, text):
    assert load(tmp_path, text).node_ids == ["/", "/café?x=1&y=2"]


def test_only_the_entrys_own_loc_is_a_page(tmp_path):
    model = load(
        tmp_path,
        f"""<urlset {NAMESPACE} xmlns:image="urn:image"><url>
          <image:loc>https://cdn.test/stray.png</image:loc>
          <image:image><image:loc>https://cdn.test/a.png</image:loc></image:image>
          <loc>https://a.test/page</loc>
        </url></urlset>""",
    )
    assert (model.node_ids, model.hosts) == (["/page"], {"a.test"})


def test_bad_entries_are_skipped_and_counted(tmp_path, caplog):
    bad = [
        "javascript:alert(1)",
        "",
        "https://a.test//evil.test/",
        "\\\\evil.test",
        "ftp://a.test/",
    ]
    assert load(tmp_path, urlset("/ok", *bad)).node_ids == ["/ok"]
    assert "Skipped 5 entries" in caplog.text
    assert "sitemap.xml, line 4" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("<!DOCTYPE html><title>502</title>", "an HTML page"),
        ("Not found\n", "not an XML sitemap"),
        ("<opml><body/></opml>", "root element is <opml>"),
        (urlset(), "no usable URL"),
        (urlset("None"), "no usable URL.*'None'"),
        (CLEAN[:-20], "half written"),
        ("\n\n" + CLEAN.replace("&amp;", "&"), 'line 6.*Write "&" as "&amp;"'),
        (CLEAN.replace("é", "&eacute;"), "line 4.*eacute"),
        (CLEAN.encode("latin-1"), "Save the file as UTF-8"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    ],
)
def test_an_unusable_file_names_itself_and_the_cause(tmp_path, text, cause):
    with pytest.raises(SitemapError, match=f"sitemap.xml.*{cause}"):
        load(tmp_path, text)


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "private.txt").write_text("private")
    doctype = f'<!DOCTYPE urlset [<!ENTITY x SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    text = urlset("/ok", "/&x;").replace(DECLARATION, doctype)
    assert load(tmp_path, text).node_ids == ["/ok"]


def test_a_file_that_expands_without_end_is_refused(tmp_path):
    with pytest.raises(SitemapError, match="one entry is larger"):
        load(tmp_path, gzip.compress(b"<urlset><url>" + b" " * 8_000_000, 1))


@pytest.mark.parametrize(
    ("module", "limit", "cause"),
    [(standard, "MAX_URLS", "more than 100 URLs"), (document, "MAX_FILE_BYTES", "Split it")],
)
def test_limits_are_enforced(tmp_path, monkeypatch, module, limit, cause):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(SitemapError, match=cause):
        load(tmp_path, urlset(*(f"/{number}" for number in range(101))))


def test_no_entry_is_lost_between_the_pieces_of_a_long_file(tmp_path):
    urls = [f"/page-{number}?a=1&b=2" for number in range(5000)]
    assert load(tmp_path, write_urlset(urls)).node_ids == urls


def test_patterns_outrank_hreflang(tmp_path):
    def entry(loc, **alternates):
        links = (f'<xhtml:link hreflang="{k}" href="{v}"/>' for k, v in alternates.items())
        return f"<url><loc>{loc}</loc>{''.join(links)}</url>"

    entries = [
        entry(
            "/a", **{"x-default": "/a", "en": "/a", "pt_BR": "/b", "de": "/c", "it": "/unlisted"}
        ),
        entry("/b"),
        entry("/c"),
        entry("/both", en="/both", de="/both"),
    ]
    text = f"<urlset {NAMESPACE} {XHTML}>{''.join(entries)}</urlset>"
    assert load(tmp_path, text, '[languages]\nnl = "/c"').languages == ["en", "pt-br", "nl", ""]


def test_a_news_sitemap_gives_title_and_language(tmp_path):
    news = """<n:news xmlns:n="urn:news"><n:publication><n:language>fr</n:language></n:publication>
      <n:title> Le  titre </n:title></n:news>"""
    model = load(tmp_path, urlset("/1").replace("</loc>", "</loc>" + news))
    assert (model.titles, model.languages) == (["Le titre"], ["fr"])


def test_real_sitemaps_load_whole(shared_data, tmp_path):
    files = sorted(shared_data.glob("sitemaps/*/*.xml*"))
    assert files
    for file in files:
        raw = file.read_bytes()
        text = gzip.decompress(raw) if file.suffix == ".gz" else raw
        expected = dict.fromkeys(re.findall(r"<loc>(.*?)</loc>", text.decode()))
        model = read_sitemap(configure(tmp_path, file))
        assert [page.origin + page.url for page in model.pages] == list(expected)
