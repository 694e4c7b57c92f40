import gzip
import json
import re
import shutil

import brotli
import pytest

from tests.support.apps import page
from tests.support.clients import BOT, Browser, Reply
from tests.support.sites import make_site, run, write_sitemap
from wsdm_adapt import Engine
from wsdm_adapt.config import load_config
from wsdm_adapt_asgi.static import static_site

FILES = {
    "/docs/": "index.html",
    "/docs/hats": "hats.html",
    "/docs/caf%C3%A9/": "café/index.html",
    "/docs/coats.html": "coats.html",
}
TEMPLATE = """<aside><p>Zebras also like</p>
{% for link in links %}<a href="{{ link.url }}">{{ link.title }}</a>{% endfor %}</aside>"""


class Site:
    def __init__(self, folder):
        self.public = folder / "public"
        self.config = make_site(folder, FILES)
        (folder / "own.html").write_text(TEMPLATE)
        for name in FILES.values():
            self.write(name, page(f"Page {name}", f"<p>All about {name}</p>\r\n"))

    def write(self, name, content):
        (self.public / name).parent.mkdir(parents=True, exist_ok=True)
        (self.public / name).write_bytes(content)

    def configure(self, toml="", urls=FILES):
        make_site(self.config.parent, urls, toml)

    def build(self):
        return json.loads(run("build", self.public, "-c", self.config, "--json").stdout)

    def read(self, name):
        return Reply(200, [], [(self.public / name).read_bytes()])

    def files(self):
        return {path: path.read_bytes() for path in self.public.rglob("*") if path.is_file()}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def test_each_page_gains_its_page_level_block_and_no_other_byte_changes(site):
    latin = '<!doctype html><meta charset="latin1"><title>Café</title><main>é</main>'
    site.write("café/index.html", latin.encode("latin-1"))
    site.write("unlisted.html", page())
    (site.public / "hats.html").chmod(0o440)
    before = site.files()
    assert site.build() == {
        "blocks": 4,
        "changed": 4,
        "stale_copies": [],
        "skipped": 0,
        "reasons": [],
    }

    bare = {path: re.sub(rb"(?s)<nav.*</nav>", b"", html) for path, html in site.files().items()}
    assert bare == before
    assert (site.public / "hats.html").stat().st_mode & 0o777 == 0o440
    assert "Café" in site.read("hats.html").titles
    with Engine.open(site.config) as engine:
        for url, name in FILES.items():
            assert site.read(name).links == [link.url for link in engine.recommend([url])]


@pytest.mark.parametrize("toml", ["", '[block]\ntemplate = "own.html"'])
def test_a_second_build_learns_nothing_from_the_first_and_touches_no_file(site, toml):
    site.configure(toml)
    unbuilt = shutil.copytree(site.public, site.public.with_name("unbuilt"))
    site.build()
    stamps = {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in site.files()}
    assert site.build()["changed"] == 0
    assert "4 pages: 0 new or changed" in run("index", unbuilt, "-c", site.config).stdout
    assert stamps == {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in site.files()}


def test_blocks_are_replaced_and_leave_the_pages_that_should_have_none(site):
    before = site.files()
    site.configure('[block]\ntemplate = "own.html"')
    site.build()
    assert b'<a href="/docs/coats.html">' in site.read("hats.html").body

    site.configure('[block]\nskip = "/docs/"', list(FILES)[:-1])
    assert site.build()["blocks"] == 2
    same = {path.name for path, html in site.files().items() if html == before[path]}
    assert same == {"index.html", "coats.html"}
    hats = site.read("hats.html")
    assert b"Zebras" not in hats.body and set(hats.links) == {"/docs/", "/docs/caf%C3%A9/"}

    run("switch", "off", "-c", site.config)
    site.build()
    assert site.files() == before


def test_a_page_that_is_gone_or_noindex_is_not_offered(site):
    site.build()
    (site.public / "coats.html").unlink()
    site.write("hats.html", page("Draft", head='<meta name="robots" content="noindex">'))
    assert site.build()["reasons"][0]["examples"] == ["/docs/coats.html"]
    assert site.read("index.html").links == ["/docs/caf%C3%A9/"]


def test_a_base_on_another_host_gets_absolute_links_and_a_page_its_own_language(site):
    site.write("hats.html", page(head='<base href="https://cdn.example.org/">'))
    site.write("coats.html", page(language="de"))
    site.write("index.html", page("Start", language="de"))
    site.build()
    assert site.read("hats.html").links == ["https://example.com/docs/caf%C3%A9/"]
    assert b"<h2>Empfohlene Seiten</h2>" in site.read("coats.html").block


def test_compressed_copies_follow_their_page_unless_they_hold_something_else(site):
    site.write("hats.html.gz", gzip.compress(site.read("hats.html").body))
    site.write("hats.html.br", brotli.compress(site.read("hats.html").body))
    site.write("coats.html.gz", older := gzip.compress(page("Older")))
    assert site.build()["stale_copies"] == [str(site.public / "coats.html.gz")]
    built = site.read("hats.html")
    assert built.block and gzip.decompress(site.read("hats.html.gz").body) == built.body
    assert brotli.decompress(site.read("hats.html.br").body) == built.body
    assert site.read("coats.html.gz").body == older


def test_nothing_is_written_through_a_symlink_that_leads_out(site, tmp_path):
    (site.public / "café").rename(tmp_path / "elsewhere")
    (site.public / "café").symlink_to(tmp_path / "elsewhere")
    (site.public / "coats.html").rename(tmp_path / "coats.html")
    (site.public / "coats.html").symlink_to(tmp_path / "coats.html")
    (site.public / "alias.html").symlink_to("hats.html")
    write_sitemap(tmp_path / "sitemap.xml", ["/docs/alias.html", *FILES])
    (skipped,) = site.build()["reasons"]
    assert (skipped["reason"], skipped["pages"]) == ("a symlink leads out of the folder", 2)
    assert not (site.read("coats.html").block or site.read("café/index.html").block)
    assert (site.public / "alias.html").is_symlink()
    assert site.read("hats.html").links and "/docs/hats" not in site.read("hats.html").links


def test_a_block_whose_end_was_cut_off_takes_none_of_the_page_with_it(site):
    site.build()
    menu = b"<p>Mine</p><nav><ul></ul></nav>"
    site.write("hats.html", site.read("hats.html").body.replace(b"</nav>", menu))
    site.build()
    assert menu in site.read("hats.html").body


def test_the_wrong_folder_is_refused_and_left_alone(site, tmp_path):
    (tmp_path / "other").mkdir()
    output = run("build", tmp_path / "other", "-c", site.config, exit_code=1).output
    assert "no such file" in output and "the folder of the sitemap's pages?" in output


@pytest.mark.parametrize(
    ("toml", "start"), [("", b"<nav"), ('[block]\ntemplate = "own.html"', b"<aside")]
)
def test_serving_a_built_folder_gives_one_block(site, toml, start):
    site.configure(toml)
    site.build()
    app = static_site(load_config(site.config), site.public)
    replies = [
        Browser(app).browse("/docs/", "/docs/hats"),
        Browser(app).get("/docs/", {"user-agent": BOT}),
    ]
    app.app.close()
    assert [reply.body.count(start) for reply in replies] == [1, 1]
    assert b'href="/docs/"' not in replies[0].body
