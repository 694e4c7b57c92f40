"""Django with its usual parts, under WSGI and ASGI. The sitemap is the one that it generates."""

import gzip
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.hosts.sites.content import URLS, page
from tests.support.clients import BLOCK_START, USER_AGENT
from tests.support.recipes import follow_recipe, serve
from tests.support.servers import PATIENCE_SECONDS
from tests.support.sites import eventually, stored_trails

ENGLISH = [f"/en{url}" for url in URLS]
DUTCH = [f"/nl{url}" for url in URLS]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("django")
    follow_recipe("Django", folder, "django_site")
    subprocess.run([sys.executable, "-m", "mysite.prepare"], cwd=folder, check=True)
    return folder


# A single sync worker would wait for itself for ever if it fetched the sitemap over HTTP.
@pytest.fixture(scope="module", params=["gunicorn, one worker", "uvicorn"])
def server(request, project, tmp_path_factory):
    folder = shutil.copytree(project, tmp_path_factory.mktemp("django") / "site")
    with serve(request.param, folder) as server:
        eventually(lambda: server.browser().get(ENGLISH[0]).links, PATIENCE_SECONDS)
        yield server
    assert "Traceback" not in server.log


@pytest.fixture
def client(server):
    options = {"trust_env": False, "timeout": PATIENCE_SECONDS}
    with httpx.Client(base_url=server.origin, headers={"user-agent": USER_AGENT}, **options) as it:
        yield it


def test_blocks_follow_the_trail_and_keep_to_its_language(server):
    english, dutch = server.browser().browse(*ENGLISH[:4]), server.browser().browse(*DUTCH[:4])

    # The other two are only neighbours in the sitemap, and leave once they have been read.
    assert {*ENGLISH[4:]} <= set(english.links) <= {*ENGLISH[4:], "/en/prices", "/en/contact"}
    assert {*DUTCH[4:]} <= set(dutch.links) <= {*DUTCH[4:], "/nl/prices", "/nl/contact"}
    assert english.body.replace(english.block, b"").decode() == page("figs")
    eventually(lambda: DUTCH[:4] in stored_trails(server.folder / "adapt.toml"))


def test_a_gzipped_page_stays_gzipped(server):
    reply = server.browser().get(ENGLISH[1], {"accept-encoding": "gzip"})

    assert reply.header("content-encoding") == "gzip"
    assert BLOCK_START in gzip.decompress(reply.body)


def test_our_cookie_does_not_split_djangos_cache(server):
    replies = [server.browser().browse(url, "/en/prices") for url in ENGLISH[:3]]

    assert len({reply.header("rendering") for reply in replies}) == 1
    for reply in replies:
        assert reply.body.count(BLOCK_START) == 1
        assert reply.header("cache-control") == "max-age=600"
        assert not reply.all("set-cookie")


def test_a_form_keeps_its_csrf_protection(client):
    form = client.get("/en/contact")
    assert BLOCK_START in form.content
    assert set(client.cookies) == {"csrftoken", "wsdm_adapt"}

    fields = {"message": "quinces", "csrfmiddlewaretoken": form.headers["token"]}
    assert client.post("/en/contact", data=fields).text == page("quinces")
    assert client.post("/en/contact", data={"message": "quinces"}).status_code == 403


def test_the_admin_is_untouched_and_a_signed_in_title_is_never_learned(server, client):
    client.get("/admin/login/")
    login = {"username": "alice", "password": "orchard", "next": "/admin/"}
    login["csrfmiddlewaretoken"] = client.cookies["csrftoken"]
    admin = client.post("/admin/login/", data=login, follow_redirects=True)
    assert "Site administration" in admin.text
    assert BLOCK_START not in admin.content
    assert "wsdm_adapt" not in client.cookies

    for _ in range(3):
        assert "Hello alice!" in client.get(DUTCH[7]).text
    server.browser().get(DUTCH[6])

    def titles_once_learned():
        titles = server.browser().browse("/nl/prices", "/nl/contact", *DUTCH[:5]).titles
        return {"All about grapes", "All about melons"} <= set(titles) and titles

    titles = eventually(titles_once_learned, PATIENCE_SECONDS)
    assert not any("alice" in title for title in titles)
