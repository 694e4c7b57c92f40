import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import html5lib
import pytest

from tests.support import sites
from tests.support.clients import make_scope
from tests.support.console import CONSOLE, PASSWORD, SCREENS, Owner, set_password
from tests.support.sites import eventually, run
from wsdm_adapt.console import overview
from wsdm_adapt.console.access import ATTEMPT_SECONDS, ATTEMPTS, LOGIN_SECONDS
from wsdm_adapt.console.traffic import TrafficStats
from wsdm_adapt.store import open_store
from wsdm_adapt_asgi import ASGIMiddleware

FORM_TOKEN = re.compile(r'name="token" value="\w+"')
both_protocols = pytest.mark.parametrize("protocol", ["wsgi", "asgi"])


def is_signed_in(owner):
    owner.open()
    return owner.texts("h1") == ["Overview"]


@both_protocols
def test_there_is_no_console_without_a_password(make_site):
    site = make_site()
    browser = site.browser()

    def statuses():
        paths = [*SCREENS, "/", "/login", "/console.css"]
        return {browser.get(CONSOLE + path).status for path in paths}

    assert statuses() == {404}
    assert browser.post(f"{CONSOLE}/login", {"password": ""}).status == 404
    assert not browser.cookies
    set_password(site.config)
    assert statuses() == {200}
    run("password", "--remove", "-c", site.config)
    assert statuses() == {404}


def test_only_a_hash_of_the_password_is_stored(make_site):
    site = make_site()
    set_password(site.config)
    owner = Owner(site.app)
    assert owner.sign_in().status == 200
    token = owner.browser.cookies["wsdm_console"]
    stored = b"".join(
        path.read_bytes() for path in site.config.parent.glob("adapt.*") if path.is_file()
    )
    assert b"scrypt:" in stored
    assert PASSWORD.encode() not in stored and token.encode() not in stored


@pytest.mark.parametrize("typed", ["", "short\n", "x" * 1001])
def test_a_password_of_the_wrong_length_is_refused(make_site, typed):
    site = make_site()
    result = run("password", "-c", site.config, input=typed, exit_code=1)
    assert "from 8 to 1,000 characters" in result.stderr
    assert site.browser().get(CONSOLE).status == 404


def test_a_refused_password_makes_no_store(tmp_path):
    config = sites.make_site(tmp_path, ["/"])
    run("password", "-c", config, input="short\n", exit_code=1)
    assert not list(tmp_path.glob("adapt.db*"))


def test_a_stranger_sees_only_the_login_and_then_the_screen_that_was_asked_for(make_site):
    site = make_site()
    set_password(site.config)
    owner = Owner(site.app)
    for path in SCREENS:
        owner.open(path)
        assert owner.texts("h1") == ["Sign in to the console"]
    csrf = owner.page.forms[0].fields["csrf"]
    snippet = {"csrf": csrf, "action": "run-snippet", "text": "", "snippet": 'addNode("x")'}
    assert owner.browser.post(f"{CONSOLE}/policy", snippet).status == 403
    before = owner.browser.cookies["wsdm_console"]
    assert owner.sign_in("wrong", "/map").status == 403
    owner.press("Sign in", password=PASSWORD)
    assert owner.texts("h1") == ["Map"]
    assert owner.browser.cookies["wsdm_console"] != before


def test_every_screen_is_the_same_through_both_protocols(make_site, owner_of):
    site = make_site(sessions=[["/", "/a", "/b"]] * 3)
    owner = owner_of(site)
    with closing(ASGIMiddleware(site.host.asgi, site.config, clock=site.clock)) as asgi:
        other = Owner(asgi)
        other.browser.cookies = owner.browser.cookies
        for path in [*SCREENS, "/nothing", "/editor.js"]:
            ours, twin = owner.open(path), other.open(path)
            assert (ours.status, ours.headers) == (twin.status, twin.headers)
            assert FORM_TOKEN.sub("", ours.text) == FORM_TOKEN.sub("", twin.text)


def test_screens_are_valid_strict_and_use_nothing_from_outside(make_site, owner_of):
    owner = owner_of(make_site(sessions=[["/", "/a", "/b"]] * 3))
    for path in SCREENS:
        reply = owner.open(path)
        html5lib.HTMLParser(strict=True).parse(reply.text)
        policy = reply.header("content-security-policy")
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "no-store" in reply.header("cache-control")
        assert not owner.page.xpath("//*[@style] | //style | //script[not(@src)]")
        assert all(url.startswith((CONSOLE, "#")) for _, _, url, _ in owner.page.iterlinks())


def test_cookies_stay_with_the_console_wherever_it_is_mounted(make_site):
    site = make_site()
    set_password(site.config)
    browser = site.browser(scheme="https", mount="/docs")
    reply = browser.get(f"/docs{CONSOLE}")
    attributes = set(reply.header("set-cookie").split("; "))
    assert {"Secure", "HttpOnly", "SameSite=Lax", f"Path=/docs{CONSOLE}"} <= attributes
    assert f'action="/docs{CONSOLE}/login"' in reply.text


def test_signing_in_never_leads_off_the_site(make_site):
    site = make_site()
    set_password(site.config)
    owner = Owner(site.app)
    owner.open()
    owner.press("Sign in", password=PASSWORD, next="//example.org")
    assert owner.browser.location == CONSOLE
    assert owner.browser.get(f"//example.org{CONSOLE}/login").header("location") is None


@both_protocols
def test_a_form_needs_its_token_and_our_own_origin(make_site, owner_of):
    site = make_site()
    owner, stranger = owner_of(site), Owner(site.app)
    stranger.open()
    for csrf in "", "é", stranger.page.forms[0].fields["csrf"]:
        assert owner.press("Sign out", csrf=csrf).status == 403
    assert owner.press("Sign out", {"sec-fetch-site": "same-site"}).status == 403
    assert owner.open("/logout").status == 405
    assert stranger.press("Sign in", password=PASSWORD, csrf="").status == 403
    assert is_signed_in(owner) and not is_signed_in(stranger)


def test_a_login_ends_by_signing_out_by_age_or_with_its_password(make_site, owner_of, either_store):
    site = make_site()
    owner = owner_of(site)
    copied = dict(owner.browser.cookies)
    owner.press("Sign out")
    owner.browser.cookies = copied
    assert not is_signed_in(owner)
    owner.sign_in()
    site.clock.advance(LOGIN_SECONDS - 1)
    assert is_signed_in(owner)
    site.clock.advance(1)
    assert not is_signed_in(owner)
    owner.sign_in()
    set_password(site.config, "another password")
    assert not is_signed_in(owner)


def test_attempts_are_limited_across_workers_without_locking_the_owner_out(
    make_site, owner_of, either_store
):
    site = make_site()
    owner = owner_of(site)
    owner.press("Sign out")
    workers = [site.app, site.start_worker()]
    statuses = [Owner(workers[n % 2]).sign_in("a guess").status for n in range(ATTEMPTS + 1)]
    assert statuses == [403] * ATTEMPTS + [429]
    refused = Owner(site.app).sign_in(PASSWORD)
    assert (refused.status, refused.header("retry-after")) == (429, str(ATTEMPT_SECONDS))
    assert owner.sign_in().status == 200
    site.clock.advance(ATTEMPT_SECONDS)
    assert Owner(site.app).sign_in().status == 200


@both_protocols
def test_a_body_past_the_limit_is_refused(make_site, owner_of):
    assert owner_of(make_site()).press("Sign out", padding="x" * 4_000_000).status == 413


@both_protocols
def test_a_failing_screen_tells_the_log_and_not_the_browser(
    make_site, owner_of, monkeypatch, caplog
):
    site = make_site()
    owner = owner_of(site)
    monkeypatch.setattr(overview, "TrafficStats", None)
    assert owner.open().status == 500
    assert "NoneType" in caplog.text and "NoneType" not in owner.text
    assert site.browser("/").get("/a").block


def test_a_crowd_is_turned_away_and_the_console_recovers(make_site, owner_of, monkeypatch):
    site = make_site()
    owner, may_finish = owner_of(site), threading.Event()

    def slow_traffic(*arguments):
        may_finish.wait()
        return TrafficStats(*arguments)

    def visit():
        browser = site.browser()
        browser.cookies = owner.browser.cookies
        return browser.get(CONSOLE).status

    monkeypatch.setattr(overview, "TrafficStats", slow_traffic)
    with ThreadPoolExecutor(7) as pool:
        visits = [pool.submit(visit) for _ in range(7)]
        try:
            eventually(lambda: any(each.done() for each in visits))
        finally:
            may_finish.set()
    assert sorted(each.result() for each in visits) == [200] * 6 + [503]
    assert is_signed_in(owner)


@pytest.mark.parametrize("protocol", ["asgi"])
def test_pages_are_served_while_the_console_waits_for_the_store(make_site, owner_of):
    site = make_site()
    owner = owner_of(site)
    cookie = f"wsdm_console={owner.browser.cookies['wsdm_console']}"
    headers = [("cookie", cookie), ("content-type", "application/x-www-form-urlencoded")]
    form = f"csrf={owner.page.forms[0].fields['csrf']}".encode()
    statuses, is_locked, may_unlock = [], threading.Event(), threading.Event()

    def hold_the_store():
        with open_store(site.app.engine.config) as db, db.transaction():
            is_locked.set()
            may_unlock.wait()

    async def receive():
        return {"type": "http.request", "body": form}

    async def send(message):
        statuses.append(message.get("status"))

    async def both():
        leaving = make_scope(f"{CONSOLE}/logout", headers, "POST")
        waiting = asyncio.create_task(site.app(leaving, receive, send))
        await asyncio.sleep(0)
        await site.app(make_scope("/a", []), receive, send)
        may_unlock.set()
        await waiting

    threading.Thread(target=hold_the_store).start()
    is_locked.wait()
    try:
        asyncio.run(both())
    finally:
        may_unlock.set()
    assert [status for status in statuses if status] == [200, 303]
