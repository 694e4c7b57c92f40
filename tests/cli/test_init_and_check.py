import json
import re
import shlex
import sys
import threading
import tomllib
from contextlib import ExitStack
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest

from tests.support.sites import make_site, run, stored_trails
from wsdm_adapt import Engine
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.sitemap import write_urlset

HTML = [("Content-Type", "text/html")]
URLS = ["/", "/hats", "/coats"]


class Quiet(WSGIRequestHandler):
    def log_message(self, *details):
        pass


@pytest.fixture
def serve():
    def start(app):
        server = stack.enter_context(make_server("127.0.0.1", 0, app, handler_class=Quiet))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    with ExitStack() as stack:
        yield start


@pytest.fixture(autouse=True)
def in_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def page(title):
    links = "".join(f'<a href="{url}">link</a>' for url in [*URLS, "/logout"])
    return f"<!doctype html><title>{title}</title><body><main>{links}</main></body>".encode()


def shop(more=None, asked=None):
    answers = {url: ("200 OK", HTML, page(f"All about {url[1:] or 'us'}")) for url in URLS}

    def app(environ, start_response):
        if asked is not None:
            asked.append(environ["PATH_INFO"])
        missing = "404 Not Found", HTML, page("Missing")
        status, headers, body = (answers | (more or {})).get(environ["PATH_INFO"], missing)
        start_response(status, list(headers))
        return [body]

    return app


def sitemap_at(path):
    body = write_urlset(f"https://shop.example{url}" for url in URLS)
    return {path: ("200 OK", [("Content-Type", "application/xml")], body)}


def written(tmp_path):
    return tomllib.loads((tmp_path / "adapt.toml").read_text())


def titles_offered():
    with Engine.open("adapt.toml") as engine:
        return {link.title for link in engine.recommend(["/"])}


def findings(*arguments, exit_code=0, levels=("warning", "error")):
    report = json.loads(run("check", "--json", *arguments, exit_code=exit_code).stdout)
    return [each for each in report["findings"] if each["level"] in levels]


@pytest.mark.parametrize("place", ["/maps/all.xml", "/wp-sitemap.xml"])
def test_init_finds_the_sitemap_and_reads_the_pages(tmp_path, serve, place):
    robots = "200 OK", [], b"Sitemap: https://shop.example/maps/all.xml"
    run("init", serve(shop({"/robots.txt": robots} | sitemap_at(place))), input="n\n")
    assert written(tmp_path)["site"]["sitemap"] == f"app:{place}"
    assert "consent" not in written(tmp_path)
    assert titles_offered() == {"All about hats", "All about coats"}
    assert findings() == []


def several_sitemaps(coats="200 OK"):
    robots = b"Sitemap: https://shop.example/one.xml\nSitemap: https://shop.example/two.txt"
    return {
        "/robots.txt": ("200 OK", [], robots),
        "/one.xml": ("200 OK", [], write_urlset(f"https://shop.example{u}" for u in URLS[:2])),
        "/two.txt": (coats, [], b"https://shop.example/coats"),
    }


def test_init_takes_every_sitemap_in_robots_txt_and_fetches_each_once(tmp_path, serve, worker):
    asked = []
    run("init", serve(shop(several_sitemaps(), asked)), "--consent", "none")
    assert written(tmp_path)["site"]["sitemap"] == "app:/robots.txt"
    assert titles_offered() == {"All about hats", "All about coats"}
    assert (asked.count("/one.xml"), asked.count("/two.txt")) == (1, 1)
    site = serve(worker(tmp_path / "adapt.toml", shop(several_sitemaps())))
    assert "3 of 3 pages had a personal block" in run("check", "--url", site).stdout


def test_init_says_when_it_leaves_out_a_sitemap_that_fails(serve):
    output = run("init", serve(shop(several_sitemaps("500 Error"))), "--consent", "none").output
    assert re.search(r"robots.txt is not used:.*two.txt.*status 500", output)


def test_init_stops_reading_when_its_time_is_up_and_says_what_is_left(tmp_path, serve):
    urls, asked = [f"/{number}" for number in range(100)], []
    more = {url: ("200 OK", HTML, page(f"Page {url}")) for url in urls}
    more["/sitemap.xml"] = "200 OK", [], write_urlset(f"https://shop.example{u}" for u in urls)
    output = run("init", serve(shop(more, asked)), "--consent", "none", "--seconds", 1e-9).stdout
    read = len({*asked} & {*urls})
    assert 0 < read < 10
    assert f"Read {read} pages" in output
    assert f"{100 - read} pages are left" in output


def test_init_crawls_a_site_that_has_no_sitemap(tmp_path, serve):
    asked = []
    run("init", serve(shop(asked=asked)), "--consent", "none")
    assert (tmp_path / "sitemap.xml").read_text().count("<loc>") == 3
    assert "/logout" not in asked
    assert titles_offered() == {"All about hats", "All about coats"}


@pytest.mark.parametrize(
    ("name", "source", "line"),
    [
        ("wsgi.py", "application = create_app()", "application = WSGIMiddleware(application,"),
        ("asgi.py", "app = Datasette(files).app()", "app = ASGIMiddleware(app,"),
    ],
)
def test_init_finds_an_app_by_the_name_of_its_file(tmp_path, serve, name, source, line):
    (tmp_path / name).write_text(source)
    output = run("init", serve(shop()), "--consent", "none").stdout
    assert f"at the end of {name}" in output
    assert line in output
    assert output.count('adapt.toml")') == 1


def test_init_lists_a_folder(tmp_path):
    for name in ["index.html", "hats/index.html", "winter coats.html", "404.html"]:
        (tmp_path / "public" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "public" / name).write_bytes(page(name))
    run("init", "public", "--consent", "none")
    assert titles_offered() == {"hats/index.html", "winter coats.html"}


@pytest.mark.parametrize(
    ("answers", "expected"),
    [("y\nklaro\n", ["klaro", '"adapt":true']), ("y\nother\nagreed\na+b\n", ["agreed", r"a\+b"])],
)
def test_init_asks_about_consent(tmp_path, serve, answers, expected):
    run("init", serve(shop()), input=answers)
    assert list(written(tmp_path)["consent"].values()) == expected


def test_init_writes_nothing_without_an_answer_and_overwrites_nothing(tmp_path, serve):
    site = serve(shop())
    run("init", site, input="", exit_code=1)
    assert list(tmp_path.iterdir()) == []
    (tmp_path / "adapt.toml").write_text("mine")
    assert "exists already" in run("init", site, "--consent", "none", exit_code=1).stderr
    assert (tmp_path / "adapt.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (
            "application = get_wsgi_application()",
            'application = WSGIMiddleware(application, "adapt.toml")',
        ),
        ("def make():\n    web = Flask(__name__)", 'Adapt(web, "adapt.toml")'),
        ("api = fastapi.FastAPI()", 'api.add_middleware(ASGIMiddleware, config="adapt.toml")'),
    ],
)
def test_init_prints_the_line_for_the_framework(tmp_path, serve, source, line):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/entry.py").write_text(source)
    output = run("init", serve(shop()), "--consent", "none").stdout
    assert "shop/entry.py" in output
    assert line in output
    assert output.count('adapt.toml")') == 1


def test_check_names_every_broken_part_at_once_and_makes_no_store(tmp_path):
    make_site(tmp_path, URLS, '[store]\nurl = "absent/adapt.db"', policy="when load do")
    (tmp_path / "sitemap.xml").write_text("<html>Not found</html>")
    found = {each["topic"]: each["message"] for each in findings(exit_code=1)}
    assert list(found) == ["store", "sitemap", "policy"]
    assert "absent is missing or not writable" in found["store"]
    assert "policy.asl" in found["policy"]
    assert not list(tmp_path.rglob("adapt.db*"))


def test_commands_run_when_the_consent_function_imports_only_inside_the_site(tmp_path):
    (tmp_path / "needs_the_site.py").write_text("raise RuntimeError('Apps are not loaded yet.')")
    make_site(tmp_path, URLS, '[consent]\nfunction = "needs_the_site:agreed"')
    assert "/hats" in run("recommend", "/").stdout
    assert "outside the site (RuntimeError)" in findings()[0]["message"]


@pytest.mark.parametrize("name", ["absent:agreed", "json:absent", "json:__doc__", "json agreed"])
def test_a_wrong_function_fails_the_check_and_stops_the_start(tmp_path, worker, name):
    config = make_site(tmp_path, URLS, f'[consent]\nfunction = "{name}"')
    assert "[consent] function" in findings(exit_code=1)[0]["message"]
    with pytest.raises(AdaptError, match=r"\[consent\] function"):
        worker(config, shop())


def passed_topics(*arguments, exit_code=0):
    return {each["topic"] for each in findings(*arguments, exit_code=exit_code, levels=["ok"])}


@pytest.mark.parametrize(
    ("settings", "policy", "topic"),
    [
        ("", 'when load do alert(node("/gone"))', "policy"),
        ('[editorial]\nexclude = ["/*"]', None, "policy"),
        ('[goal]\npages = ["/thnaks", "POST /buy"]', None, "patterns"),
        ('[consent]\nfunction = "only_in_the_site:agreed"', None, "configuration"),
    ],
)
def test_check_does_not_pass_what_failed_or_was_not_tested(tmp_path, settings, policy, topic):
    (tmp_path / "only_in_the_site.py").write_text("raise RuntimeError")
    make_site(tmp_path, URLS, settings, policy=policy)
    assert passed_topics() == {"configuration", "store", "sitemap", "policy"} - {topic}


def test_check_does_not_pass_a_sitemap_for_its_stored_copy(serve, monkeypatch):
    monkeypatch.setattr("wsdm_adapt.cli.check._SITEMAP_WAIT_SECONDS", 0)
    site = serve(shop(sitemap_at("/sitemap.xml")))
    run("init", site, "--consent", "none")
    assert "sitemap" in passed_topics("--url", site, "--pages", 1, exit_code=1)
    assert "sitemap" not in passed_topics()
    assert "sitemap" not in passed_topics("--url", serve(shop()), "--pages", 1, exit_code=1)


def test_check_does_not_take_a_pages_own_markup_for_the_templates(tmp_path, serve, worker):
    (tmp_path / "block.html").write_text("<a href={{ links[0].url }}>Next</a>")
    config = make_site(tmp_path, URLS, '[block]\ntemplate = "block.html"')
    assert "site" not in passed_topics("--url", serve(worker(config, shop())))


def test_check_names_pages_with_no_title_and_a_policy_that_fails(tmp_path):
    make_site(tmp_path, URLS, policy='when load do alert(node("/gone"))')
    failing, untitled = findings()
    assert "/gone" in failing["message"]
    assert untitled["pages"] == URLS


def test_check_asks_for_no_title_of_a_page_that_is_never_read(tmp_path):
    make_site(tmp_path, [*URLS, "/logout"], '[editorial]\nexclude = ["/coats"]')
    assert [each["pages"] for each in findings() if each["topic"] == "titles"] == [URLS[:2]]


def test_check_fails_for_metrics_that_would_stop_the_start(tmp_path, monkeypatch):
    make_site(tmp_path, URLS, '[metrics]\ntoken = "0123456789abcdef"')
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    assert "pip install prometheus-client" in findings(exit_code=1)[0]["message"]


def test_check_says_why_each_page_has_no_block_or_no_personal_one(tmp_path, serve, worker):
    odd = {
        "/cached": ("200 OK", [*HTML, ("Cache-Control", "public, max-age=60")], page("Cached")),
        "/sealed": ("200 OK", [*HTML, ("Cache-Control", "no-transform")], page("Sealed")),
        "/guide": ("200 OK", [("Content-Type", "application/pdf")], b"%PDF"),
        "/part": ("200 OK", HTML, b"<p>A fragment</p>"),
        "/terms": ("200 OK", HTML, page("Terms")),
        "/slash": ("301 Moved", [("Location", "/slash/")], b""),
        "/slash/": ("200 OK", HTML, page("Slash")),
    }
    urls = [*URLS, *list(odd)[:-1], "/gone", "/logout"]
    config, asked = make_site(tmp_path, urls, '[block]\nskip = "/terms"'), []
    site = worker(config, shop(odd, asked))
    found = findings("--url", serve(site))
    why = {
        url: each["message"] for each in found if each["topic"] == "site" for url in each["pages"]
    }
    expected = {
        "/cached": "set [cache] shared = false",
        "/sealed": "no-transform",
        "/guide": "'application/pdf', not text/html",
        "/part": "Not a whole HTML document",
        "/terms": "[block] skip",
        "/gone": "status 404",
    }
    assert why.keys() == expected.keys()
    assert all(words in why[url] for url, words in expected.items()), why
    assert "/logout" not in asked
    site.close()
    assert stored_trails(config) == []
    assert json.loads(run("report", "--json").stdout)["anonymous_steps"] == 0
    assert " 0 blocks shown" in run("report").stdout


def test_check_waits_for_a_worker_that_has_yet_to_read_the_apps_sitemap(tmp_path, serve, worker):
    (config := tmp_path / "adapt.toml").write_text('[site]\nsitemap = "app:/sitemap.xml"')
    app = shop(sitemap_at("/sitemap.xml"))
    wrapped, asked = worker(config, app), []

    def starting(environ, start_response):
        asked.append(environ["PATH_INFO"])
        return (wrapped if "/" in asked[:-1] else app)(environ, start_response)

    assert "3 of 3 pages had a personal block" in run("check", "--url", serve(starting)).stdout


def test_shadow_mode_does_not_hide_that_a_site_is_not_wrapped(tmp_path, serve, worker):
    config = make_site(tmp_path, URLS, "[block]\nshadow = true")
    assert "wrapped?" in run("check", "--url", serve(shop())).stdout
    assert "wrapped?" not in run("check", "--url", serve(worker(config, shop()))).stdout


def test_check_names_patterns_that_fit_no_page(tmp_path):
    settings = '[goal]\npages = ["/h*", "/checkout/done", "POST /hats"]\n'
    make_site(tmp_path, URLS, settings + '[editorial.pin]\n"/*" = "/coat"')
    (pin,) = [each["message"] for each in findings() if each["topic"] == "patterns"]
    assert "'/checkout/done' counts as a goal outside the sitemap." in run("check").stdout
    assert pin.startswith("[editorial] pin: '/coat'") and pin.endswith("Did you mean '/coats'?")


@pytest.mark.parametrize(
    ("flags", "written"), [(["--not-found"], True), (["--no-not-found"], False), ([], None)]
)
def test_init_offers_the_404_block(tmp_path, flags, written):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_bytes(page("Home"))
    run("init", "site", "--consent", "none", *flags)
    text = (tmp_path / "adapt.toml").read_text()
    assert "not_found = " in text
    assert tomllib.loads(text)["unlisted"].get("not_found") is written


@pytest.mark.parametrize(("url", "warnings"), [("/login", 0), ("/news", 1)])
def test_check_expects_no_block_on_a_sign_in_page(tmp_path, serve, worker, url, warnings):
    policy = f"""when load do if currentNode() != node("{url}") then
        forEach target in Nodes - currentNode():
            addSessionLink(navigationAid, currentSession(), currentNode(), target)"""
    config = make_site(tmp_path, [*URLS, url], policy=policy)
    wrapped = worker(config, shop({url: ("200 OK", HTML, page("Members"))}))
    wrapped.engine.sync()
    assert len(findings("--url", serve(wrapped))) == warnings


def test_check_fails_for_a_site_that_is_not_wrapped(tmp_path, serve):
    make_site(tmp_path, URLS)
    output = run("check", "--url", serve(shop()), exit_code=1).stdout
    assert "3 of 3 pages had no block" in output
    assert "may not be wrapped" in output


def test_every_command_that_init_prints_for_a_running_site_works(tmp_path, serve, worker):
    (tmp_path / "set up").mkdir()
    apps = [shop()]
    site = serve(lambda *call: apps[-1](*call))
    output = run("init", site, "--consent", "none", "-c", "set up/site.toml").stdout
    assert 'WSGIMiddleware(app, "set up/site.toml")' in output
    apps.append(worker("set up/site.toml", shop()))
    commands = [shlex.split(line) for line in re.findall(r"wsdm-adapt (.+)", output)]
    assert [words[0] for words in commands] == ["check", "sitemap", "password", "import"]
    for words in commands:
        run(*words, input="a long enough password\n")
