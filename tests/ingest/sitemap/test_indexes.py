import gzip

import pytest

from tests.support.canned import canned_server
from tests.support.sitemaps import configure, index, urlset
from wsdm_adapt.ingest.sitemap import SitemapError, SitemapSource, read_sitemap

SITE = "https://example.com"


@pytest.fixture
def server():
    with canned_server() as server:
        yield server


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        body = text.encode()
        (folder / name).write_bytes(gzip.compress(body) if name.endswith(".gz") else body)
    return configure(folder)


@pytest.mark.parametrize(
    "children",
    [
        pytest.param(["wp-sitemap-posts-post-1.xml", "wp-sitemap-users-1.xml"], id="WordPress"),
        pytest.param(["post-sitemap.xml", "post-sitemap2.xml.gz"], id="Yoast"),
        pytest.param(["sitemap-blog.xml", "sitemap-blog.xml?p=2"], id="Django"),
        pytest.param(["en/sitemap.xml", "fr/sitemap.xml"], id="Hugo"),
    ],
)
def test_an_index_loads_from_disk_from_a_url_and_from_the_app(tmp_path, server, children):
    files = {name: urlset(f"{SITE}/{number}") for number, name in enumerate(children)}
    files["sitemap.xml"] = index(*(f"{SITE}/{name}" for name in children))
    on_disk = SitemapSource(write(tmp_path, files))
    server.answers = {f"/{name}": (tmp_path / name).read_bytes() for name in files}
    at_url = SitemapSource(configure(tmp_path, server.origin + "/sitemap.xml"))
    in_app = SitemapSource(configure(tmp_path, "app:/sitemap.xml"), server.answers.__getitem__)
    assert [source.is_local for source in (on_disk, at_url, in_app)] == [True, False, False]
    for source in on_disk, at_url, in_app:
        assert source.poll().node_ids == ["/0", "/1"]


def test_a_child_is_found_by_its_file_name(tmp_path):
    config = write(
        tmp_path, {"sitemap.xml": index(f"{SITE}/maps/a%20b.xml"), "a b.xml": urlset("/a")}
    )
    assert read_sitemap(config).node_ids == ["/a"]


def test_a_child_that_is_not_on_disk_is_fetched_but_not_at_start_up(tmp_path, server):
    locs = [f"{server.origin}/part.xml", f"{server.origin}/part.xml?p=2"]
    source = SitemapSource(write(tmp_path, {"sitemap.xml": index(*locs), "part.xml": urlset("/1")}))
    server.answers["/part.xml?p=2"] = urlset("/2")
    assert not source.is_local
    assert server.asked == []
    assert source.poll().node_ids == ["/1", "/2"]


@pytest.mark.parametrize("on_disk", [True, False])
def test_children_elsewhere_are_skipped(tmp_path, server, caplog, on_disk):
    with canned_server() as other:
        other.answers["/b.xml"] = urlset("/other")
        write(tmp_path, {"outside.xml": urlset("/outside")})
        strays = [f"{other.origin}/b.xml", (tmp_path / "outside.xml").as_uri()]
        text = index(*strays, f"{server.origin}/a.xml")
        config = write(tmp_path / "site", {"sitemap.xml": text, "a.xml": urlset("/a")})
        if not on_disk:
            server.answers = {"/sitemap.xml": text, "/a.xml": urlset("/a")}
            config = configure(tmp_path, server.origin + "/sitemap.xml")
        assert read_sitemap(config).node_ids == ["/a"]
        assert other.asked == []
    assert "Skipped 2 sitemaps" in caplog.text


def test_a_child_cannot_climb_out_of_the_folder(tmp_path):
    write(tmp_path, {"outside.xml": urlset("/outside")})
    config = write(tmp_path / "site", {"sitemap.xml": index("/%2E%2E/outside.xml")})
    with pytest.raises(SitemapError, match="no usable URL"):
        read_sitemap(config)


def test_a_cycle_ends(tmp_path):
    files = {
        "sitemap.xml": index("/inner.xml"),
        "inner.xml": index("/sitemap.xml", "/inner.xml", "/a.xml", "/a.xml"),
        "a.xml": urlset("/a"),
    }
    assert read_sitemap(write(tmp_path, files)).node_ids == ["/a"]


def test_endless_nesting_is_refused(tmp_path):
    source = SitemapSource(configure(tmp_path, "app:/x"), lambda path: index(path + "x").encode())
    with pytest.raises(SitemapError, match="nested more than"):
        source.poll()


def test_a_missing_child_is_skipped_but_a_failing_one_is_an_error(tmp_path, server, caplog):
    server.answers = {"/": index("/a.xml", "/b.xml"), "/a.xml": urlset("/a")}
    config = configure(tmp_path, server.origin + "/")
    assert read_sitemap(config).node_ids == ["/a"]
    assert "not found" in caplog.text
    server.answers["/b.xml"] = 503, {}, b""
    with pytest.raises(SitemapError, match=r"b\.xml: .* 503"):
        read_sitemap(config)
