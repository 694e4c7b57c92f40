import gzip

import pytest

from wsdm_adapt.config import load_config
from wsdm_adapt.ingest.sitemap import SitemapError, read_sitemap

SITE = "https://example.com"
RSS = f"""<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom"><channel>
<title>Notes</title><link>{SITE}/channel</link><image><link>{SITE}/logo</link></image>
<item><title>First</title><atom:link rel="self" href="{SITE}/a.rss"/><link>{SITE}/a</link></item>
<item><guid>{SITE}/café</guid></item>
<item><guid isPermaLink="false">{SITE}/?p=3</guid></item>
</channel></rss>"""
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom" xml:base="{SITE}/"><link href="/feed"/>
<entry><title>First</title><link rel="edit" href="/edit"/><link href="a"/></entry>
<entry><source><link href="/elsewhere"/></source><link rel="alternate" href="/café"/></entry>
</feed>"""
TEXT = f"# Pages\r\n{SITE}/a\r\n\r\nURL\r\n {SITE}/café"


def read(folder, data, name="map"):
    (folder / name).write_bytes(data)
    (folder / "adapt.toml").write_text(f'[site]\nsitemap = "{name}"\n')
    return read_sitemap(load_config(folder / "adapt.toml"))


@pytest.mark.parametrize(
    "data",
    [RSS.encode(), ATOM.encode(), TEXT.encode(), gzip.compress(TEXT.encode("utf-16"), mtime=0)],
    ids=["rss", "atom", "text", "utf-16"],
)
def test_feeds_and_text_list_their_pages(tmp_path, data):
    model = read(tmp_path, data)
    assert [model.match_url(f"{SITE}{url}") for url in ("/a", "/café")] == list(model.pages)
    assert (model.titles[0] == "First") == data.startswith(b"<")


def test_a_long_list_is_read_whole(tmp_path):
    urls = [f"/{'x' * 50}{n}" for n in range(2000)]
    model = read(tmp_path, "".join(f"{SITE}{url}\n" for url in urls).encode())
    assert [page.url for page in model.pages] == urls


def test_robots_txt_indexes_every_sitemap_that_it_names(tmp_path):
    (tmp_path / "feed.xml").write_text(RSS, encoding="utf-8")
    (tmp_path / "more.txt").write_text(f"{SITE}/a\n{SITE}/b\n")
    robots = f"User-agent: *\nDisallow: /x\nSitemap: {SITE}/feed.xml\nsitemap:{SITE}/more.txt # new"
    assert len(read(tmp_path, robots.encode(), "robots.txt").pages) == 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"Not found:\n/sitemap.txt\n", "or a list of URLs"),
        (TEXT.encode("cp1252") + b"\n", "Save the file as UTF-8"),
        (b"User-agent: *\n", "no usable URL"),
    ],
)
def test_other_text_is_refused(tmp_path, data, message):
    with pytest.raises(SitemapError, match=message):
        read(tmp_path, data)
