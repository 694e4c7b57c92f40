"""Whatever a cache may keep under a URL is right for everyone to whom it may be given.

Simulated browsers, each with a cache and a cookie jar, reach two workers directly or through a
shared cache. Every response that leaves a worker is checked as its cache then holds it, so a 304
answers for the copy that it renews.
"""

from dataclasses import dataclass, field
from functools import partial
from itertools import cycle

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from werkzeug.http import http_date

from tests.support.apps import URLS, Answer, page
from tests.support.clients import BOT, Browser
from tests.support.http_cache import DEFAULT_TTL, HttpCache
from tests.support.sites import run

CONSENT = '[consent]\ncookie = "agreed"\npattern = "yes"\n'
# The cache headers and validators of each page, after common hosts.
HOSTS = {
    "/": ({}, []),  # Flask or Django
    "/a": ({}, ["ETag", "Last-Modified"]),  # Starlette's StaticFiles
    "/b": ({"Cache-Control": "max-age=60, public"}, ["ETag", "Last-Modified"]),  # WhiteNoise
    "/c": ({}, ["Last-Modified"]),  # Django's static view
    "/d": ({"Cache-Control": "private, max-age=60"}, ["ETag"]),
}
PUBLIC = "/b"
# Under this, each page has a twin that the sitemap lacks, with the same headers.
UNLISTED = "/unlisted"
SCRIPT = {"sec-fetch-dest": "empty", "sec-fetch-mode": "cors", "accept": "*/*"}
FETCHES = {
    "click": {},
    "reload": {},
    "router": SCRIPT,
    "script": SCRIPT,
    "prefetch": {"sec-purpose": "prefetch"},
    "part": {"hx-request": "true"},
    "frame": {"sec-fetch-dest": "iframe"},
}
SHOWN = ("click", "reload", "router")
VISITORS = {"ann": {}, "bob": {}, "gpc": {"sec-gpc": "1"}, "crawler": {"user-agent": BOT}}

urls, visitors, kinds = (st.sampled_from(list(each)) for each in (URLS, VISITORS, FETCHES))


@dataclass
class Visitor:
    headers: dict
    cache: HttpCache
    consents: bool = True
    # Our cookie's value, by its path.
    jar: dict = field(default_factory=dict)
    on_screen: str | None = None
    shown: set = field(default_factory=set)
    # The pages that must be in the session's trail.
    recorded: set = field(default_factory=set)

    @property
    def is_followed(self):
        return self.consents and not self.headers

    def request(self, method, url, headers, **options):
        ours = [f"wsdm_adapt={value}" for path, value in self.jar.items() if url.startswith(path)]
        cookie = "; ".join([f"agreed={'yes' if self.consents else 'no'}", *ours])
        reply = self.cache(method, url, self.headers | headers | {"cookie": cookie}, **options)
        for line in reply.all("set-cookie"):
            attributes = dict(pair.partition("=")[::2] for pair in line.split("; "))
            self.jar[attributes["Path"]] = attributes["wsdm_adapt"]
            if attributes["Max-Age"] == "0":
                del self.jar[attributes["Path"]]
                self.recorded.clear()
        return reply


class Caches(RuleBasedStateMachine):
    def __init__(self, site, workers, seen):
        super().__init__()
        self.site, self.workers, self.seen = site, cycle(workers), seen
        self.is_fragment_mode = site.app.engine.config.cache.fragment
        self.is_on, self.withdrawn, self.versions = True, set(), dict.fromkeys(URLS, 0)
        self.has_reached_worker = False
        self.began = site.clock()
        self.shared = HttpCache(self.send, site.clock, is_shared=True)
        # What was stored while we were switched off is the host's affair, until its TTL ends.
        self.bare_until = dict.fromkeys(URLS, 0)
        site.answers.update({url: partial(self.host, url) for url in URLS})
        site.answers.update({UNLISTED + url: partial(self.host, url) for url in URLS})

    @initialize(has_shared_cache=st.booleans())
    def connect(self, has_shared_cache):
        upstream = self.shared if has_shared_cache else self.send
        self.visitors = {
            name: Visitor(headers, HttpCache(upstream, self.site.clock, is_shared=False))
            for name, headers in VISITORS.items()
        }

    def teardown(self):
        if not self.is_on:
            self.switch()
        for url in list(self.withdrawn):
            self.withdraw_or_restore(url)

    def host(self, url, request):
        if url in self.withdrawn:
            return Answer(status=404)
        version, (headers, names) = self.versions[url], HOSTS[url]
        validators = {"ETag": f'"v{version}"', "Last-Modified": http_date(10**9 + version)}
        headers = headers | {name: validators[name] for name in names}
        if "ETag" in headers and "if-none-match" in request.headers:
            is_unchanged = request.headers["if-none-match"] == headers["ETag"]
        else:
            is_unchanged = request.headers.get("if-modified-since", "") == headers.get(
                "Last-Modified"
            )
        if is_unchanged:
            return Answer(b"", headers | {"Content-Type": None, "Content-Length": None}, 304)
        return Answer(page(url, f"<p>Version {version}.</p>"), headers)

    def send(self, method, url, headers):
        reply = Browser(next(self.workers)).get(url, headers, method=method)
        self.has_reached_worker = True
        self.seen.add((url, reply.status, self.is_on))
        if not self.is_on and method == "GET":
            # A copy that the shared cache hands on at the last moment has a TTL of its own.
            self.bare_until[url] = self.site.clock() + 2 * DEFAULT_TTL
        return reply

    def page_level(self, url):
        return set(URLS) - self.withdrawn - {url}

    def is_same_for_all(self, url):
        return url.removeprefix(UNLISTED) == PUBLIC or self.is_fragment_mode

    @rule(url=urls, fetches=st.lists(st.tuples(visitors, kinds), min_size=2, max_size=6))
    def meet_at_a_page(self, url, fetches):
        for name, kind in fetches:
            self.fetch_once(self.visitors[name], url, kind)
            if not self.is_fragment_mode:
                self.fetch_unlisted(self.visitors[name], url, kind)

    @rule(name=visitors, kind=kinds)
    def go_through_the_site(self, name, kind):
        for url in URLS:
            self.fetch_once(self.visitors[name], url, kind)

    def fetch_unlisted(self, visitor, url, kind):
        twin, self.has_reached_worker = UNLISTED + url, False
        reply = visitor.request("GET", twin, FETCHES[kind], revalidate=kind == "reload")
        is_part = url != PUBLIC and kind in ("part", "frame")
        if not self.has_reached_worker:
            assert url == PUBLIC or self.site.clock() < self.bare_until.get(twin, 0)
        elif url in self.withdrawn or not self.is_on or is_part:
            assert not reply.block
        elif url == PUBLIC or not visitor.is_followed:
            assert set(reply.links) == self.page_level("/")
            assert f"Version {self.versions[url]}." in reply.text
        elif visitor.recorded:
            links = set(URLS) - self.withdrawn
            assert links - visitor.shown <= set(reply.links) <= links - visitor.recorded

    def fetch_once(self, visitor, url, kind):
        source = url if kind == "router" else visitor.on_screen
        headers = FETCHES[kind] | {"referer": source and f"http://example.com{source}"}
        self.has_reached_worker = False
        self.site.clock.advance(1)
        reply = visitor.request("GET", url, headers, revalidate=kind == "reload")
        if kind in SHOWN:
            visitor.on_screen = url
            visitor.shown.add(url)
        if not self.has_reached_worker:
            is_bare = self.site.clock() < self.bare_until[url]
            assert self.is_same_for_all(url) or is_bare, "a cache kept a view from us"
            assert reply.links or is_bare or len(self.withdrawn) >= len(URLS) - 1
        elif url in self.withdrawn:
            assert reply.status == 404
        else:
            self.check_page(visitor, url, kind, reply)
        if kind in SHOWN and "/_adapt/view.js" in reply.text:
            self.run_script(visitor, url)

    def check_page(self, visitor, url, kind, reply):
        assert f"Version {self.versions[url]}." in reply.text
        if not self.is_on:
            assert reply.body == page(url, f"<p>Version {self.versions[url]}.</p>")
        elif self.is_same_for_all(url):
            assert set(reply.links) == self.page_level(url)
            assert reply.header("cache-control") == HOSTS[url][0].get("Cache-Control")
            assert not reply.all("set-cookie")
        elif kind in ("part", "frame"):
            assert not reply.block
            assert url not in visitor.cache.entries, "Back would show a page with no block"
        else:
            self.check_view(visitor, url, reply, is_view=kind in ("click", "reload"))

    def run_script(self, visitor, url):
        headers = SCRIPT | {"wsdm-adapt-page": url, "sec-fetch-site": "same-origin"}
        reply = visitor.request("POST", "/_adapt/view", headers)
        if self.is_on:
            self.check_view(visitor, url, reply, is_view=True)
        else:
            assert not reply.body

    def check_view(self, visitor, url, reply, is_view):
        assert bool(visitor.jar) == visitor.is_followed
        links = self.page_level(url)
        if visitor.is_followed:
            # The policy offers every page that is not in the trail.
            assert links - visitor.shown <= set(reply.links) <= links - visitor.recorded
            visitor.recorded |= {url} if is_view else set()
        else:
            assert set(reply.links) == links

    @rule(name=visitors, url=urls)
    def head(self, name, url):
        reply = self.visitors[name].request("HEAD", url, {})
        if self.is_on and url not in self.withdrawn:
            assert not any(map(reply.all, ("set-cookie", "etag", "last-modified")))
            assert self.is_same_for_all(url) or "private" in reply.header("cache-control")

    @rule(name=st.sampled_from(["ann", "bob"]))
    def give_or_withdraw_consent(self, name):
        self.visitors[name].consents ^= True
        self.look_again(name)

    @rule()
    def switch_and_look_again(self):
        self.switch()
        self.look_again(*VISITORS)

    @rule(url=urls)
    def withdraw_or_restore_and_look_again(self, url):
        if self.is_on:
            self.withdraw_or_restore(url)
            self.look_again(*VISITORS)

    @rule(url=urls)
    def edit(self, url):
        self.versions[url] += 1

    @rule(seconds=st.sampled_from([61, 2 * DEFAULT_TTL]))
    def wait(self, seconds):
        # Sessions would otherwise end, which the model leaves out.
        if self.site.clock() - self.began < 1000:
            self.site.clock.advance(seconds)

    def look_again(self, *names):
        for visitor in map(self.visitors.get, names):
            if visitor.on_screen:
                self.fetch_once(visitor, visitor.on_screen, "reload")

    def switch(self):
        self.is_on ^= True
        run("switch", "on" if self.is_on else "off", "-c", self.site.config)
        self.site.sync()

    def withdraw_or_restore(self, url):
        # A site that refuses all its pages but the home page withdraws none.
        if url not in self.withdrawn and len(self.withdrawn) >= len(URLS) - 2:
            return
        self.withdrawn ^= {url}
        self.site.browser().get(url)
        self.site.sync()

    @invariant()
    def the_shared_cache_holds_only_what_is_right_for_everyone(self):
        for url, entry in self.shared.entries.items():
            assert not entry.reply.all("set-cookie")
            assert self.is_same_for_all(url) or not entry.reply.block

    @invariant()
    def in_fragment_mode_no_page_is_sent_our_cookie(self):
        if self.is_fragment_mode:
            assert all(set(each.jar) <= {"/_adapt/"} for each in self.visitors.values())


@pytest.mark.parametrize(
    "toml",
    [f'[unlisted]\npages = "{UNLISTED}/*"', "[cache]\nfragment = true"],
    ids=["default", "fragment"],
)
def test_whatever_a_cache_keeps_is_right_for_all_who_get_it(open_site, toml):
    site, seen = open_site(CONSENT + toml), set()
    workers = site.app, site.start_worker()
    run_state_machine_as_test(
        lambda: Caches(site, workers, seen),
        settings=settings(max_examples=12, stateful_step_count=25, derandomize=True),
    )
    # Refusing every conditional request would be right too, but of no use.
    assert {("/a", 304, True), ("/b", 304, True), ("/c", 304, True)} <= seen
    assert "fragment" in toml or {(UNLISTED + url, 200, True) for url in ("/a", "/b")} <= seen
