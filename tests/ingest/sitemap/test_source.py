import pytest

from tests.support.sitemaps import configure, index, load, urlset
from wsdm_adapt.ingest.sitemap import SitemapError, SitemapSource, read_sitemap


def test_a_file_is_read_again_only_when_its_pages_change(tmp_path):
    file, source = tmp_path / "sitemap.xml", SitemapSource(configure(tmp_path))
    file.write_text(urlset("/"))
    assert source.poll().node_ids == ["/"]
    assert source.poll() is None
    file.write_text(urlset("/").replace("</loc>", "</loc><lastmod>2030-01-01</lastmod>"))
    assert source.poll() is None
    file.write_text(urlset("/", "/new"))
    assert source.poll().node_ids == ["/", "/new"]


def test_a_missing_or_half_written_file_is_reported_once_and_then_awaited(tmp_path):
    file, source = tmp_path / "sitemap.xml", SitemapSource(configure(tmp_path))
    assert source.is_local
    with pytest.raises(SitemapError, match="No such file"):
        source.poll()
    assert source.poll() is None
    file.write_text(urlset("/", "/a")[:-30])
    with pytest.raises(SitemapError, match="half written"):
        source.poll()
    assert source.poll() is None
    file.write_text(urlset("/", "/a"))
    assert source.poll().size == 2


def test_mending_a_file_ends_its_error_even_if_the_pages_are_as_before(tmp_path):
    file, source = tmp_path / "sitemap.xml", SitemapSource(configure(tmp_path))
    file.write_text(urlset("/"))
    source.poll()
    file.write_text("")
    with pytest.raises(SitemapError):
        source.poll()
    file.write_text(urlset("/"))
    assert source.poll().node_ids == ["/"]


def test_a_change_in_a_child_is_noticed(tmp_path):
    (tmp_path / "sitemap.xml").write_text(index("/a.xml", "/b.xml"))
    (tmp_path / "a.xml").write_text(urlset("/a"))
    source = SitemapSource(configure(tmp_path))
    assert source.poll().node_ids == ["/a"]
    (tmp_path / "a.xml").write_text(urlset("/a", "/a2"))
    assert source.poll().node_ids == ["/a", "/a2"]
    (tmp_path / "b.xml").write_text(urlset("/b"))
    assert source.poll().node_ids == ["/a", "/a2", "/b"]


def test_an_app_sitemap_without_an_app_says_what_to_do(tmp_path):
    with pytest.raises(SitemapError, match="a file or a URL"):
        read_sitemap(configure(tmp_path, "app:/sitemap.xml"))


def test_settings_without_effect_are_reported(tmp_path, caplog):
    toml = 'rewrite = {"/a/*" = "/b"}\nrenamed = {"/old" = "/nwe"}\n[audiences]\nStaff = "/staff/*"'
    load(tmp_path, urlset("/", "/new"), toml)
    for complaint in ["'/b', which is not in the sitemap", "such as '/nwe'", "Staff has no page"]:
        assert complaint in caplog.text


def test_a_stray_host_is_reported_and_can_be_left_out(tmp_path, caplog):
    text = urlset("https://a.test/", "https://cdn.test/guide.pdf")
    narrowed = load(tmp_path, text, 'hosts = ["a.test", "localhost"]')
    assert narrowed.match("localhost:8000", b"/", b"").id == "/"
    assert caplog.text == ""
    assert load(tmp_path, text).match("localhost:8000", b"/", b"") is None
    assert "2 hosts (a.test, cdn.test)" in caplog.text
