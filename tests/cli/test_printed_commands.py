"""Runs what `init` prints, and opens what `serve` prints."""

import re
import shlex
from urllib.parse import urlsplit

import pytest

from tests.support.apps import page
from tests.support.servers import PATIENCE_SECONDS, Server
from tests.support.sites import eventually, make_site, run

PASSWORD = "a long enough password\n"


def write_pages(folder):
    folder.mkdir(exist_ok=True)
    for name in "index.html", "hats.html":
        (folder / name).write_bytes(page(name))


def printed(output):
    return [shlex.split(line) for line in re.findall(r"wsdm-adapt (.+)", output)]


def announced_path(server):
    found = eventually(lambda: re.search(r"Serving (\S+)", server.log), PATIENCE_SECONDS)
    assert found[1].startswith(f"{server.origin}/")
    return urlsplit(found[1]).path


@pytest.mark.parametrize(
    ("folder", "options"), [(".", []), ("my site's pages", ["-c", "set up/the site.toml"])]
)
def test_every_command_printed_for_a_folder_works(tmp_path, monkeypatch, folder, options):
    monkeypatch.chdir(tmp_path)
    write_pages(tmp_path / folder)
    (tmp_path / "set up").mkdir()
    commands = printed(run("init", folder, "--consent", "none", *options).stdout)
    assert [words[0] for words in commands] == ["build", "serve", "sitemap", "password", "import"]
    serve = commands.pop(1)
    for words in commands:
        run(*words, input=PASSWORD)
    assert b'class="wsdm-adapt"' in (tmp_path / folder / "hats.html").read_bytes()

    with Server(tmp_path, "wsdm-adapt", *serve, "--port={port}") as server:
        assert server.browser().get(announced_path(server)).links == ["/hats.html"]
        ours = [path for path in tmp_path.rglob("*") if "adapt" in str(path.relative_to(tmp_path))]
        urls = [f"/{path.relative_to(tmp_path)}" for path in ours]
        assert urls and {server.browser().get(url).status for url in urls} == {404}


def test_serve_names_a_page_under_the_prefix_and_the_symlinks_that_it_will_not_follow(tmp_path):
    write_pages(public := tmp_path / "public")
    make_site(tmp_path, ["/docs/gone", "/docs/hats.html"])
    (public / "jquery.js").symlink_to(tmp_path / "sitemap.xml")
    (public / "caps.html").symlink_to("hats.html")
    (public / "loop").symlink_to("loop")
    with Server(tmp_path, "wsdm-adapt", "serve", "public", "--port={port}") as server:
        assert server.browser().get(announced_path(server)).status == 200
    assert re.findall(r"(\S+) ->", server.log) == ["jquery.js"]
