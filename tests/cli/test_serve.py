"""What `serve` sends. The command itself runs in tests/hosts/test_cdn.py."""

import gzip

import pytest

from tests.support.apps import UNSEEN, page
from tests.support.clients import Browser
from tests.support.sites import make_site, run
from wsdm_adapt.config import load_config
from wsdm_adapt_asgi.static import static_site

URLS = ["/docs/", "/docs/about", "/docs/caf%C3%A9/"]
FILES = "index.html about.html café/index.html 404.html .env .git/config .well-known/a.html"


@pytest.fixture
def config(tmp_path):
    for name in FILES.split():
        (path := tmp_path / "public" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(page(name, "Words. " * 100))
    (tmp_path / "public" / "outside").symlink_to(tmp_path / "adapt.toml")
    return make_site(tmp_path, URLS, policy=UNSEEN)


@pytest.fixture
def client(config):
    compressing = static_site(load_config(config), config.with_name("public"))
    yield Browser(compressing)
    compressing.app.close()


def test_pages_are_found_as_a_static_host_finds_them_and_get_personal_blocks(client):
    replies = [client.get(url) for url in URLS[:2]]
    compressed = client.get(URLS[2], {"accept-encoding": "gzip"})

    assert [reply.links for reply in replies] == [URLS[1:], URLS[2:]]
    assert "<title>café/index.html" in gzip.decompress(compressed.body).decode()
    assert client.get("/docs/.well-known/a.html").status == 200


def test_hidden_files_and_those_outside_the_folder_stay_private(client):
    for name in ".env", ".git/config", "outside", "%2e%2e/adapt.toml", "a%00", "a" * 300:
        assert client.get(f"/docs/{name}").status == 404
    assert "<title>404.html" in client.get("/docs/.env").text


def test_a_folder_that_holds_the_configuration_or_the_store_is_refused(config):
    assert (
        "holds the configuration" in run("serve", config.parent, "-c", config, exit_code=1).output
    )

    make_site(config.parent, URLS, '[store]\nurl = "public/a.db"\ncache = "cache"')
    public = config.with_name("public")
    assert "holds the store" in run("serve", public, "-c", config, exit_code=1).output
    assert not (public / "a.db").exists()


def test_a_missing_sitemap_stops_the_start(config):
    config.with_name("sitemap.xml").unlink()

    assert "sitemap.xml" in run("serve", "-c", config, exit_code=1).output
