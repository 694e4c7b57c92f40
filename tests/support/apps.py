"""One scripted host that speaks WSGI and ASGI, and the same host wrapped as a small site."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import NamedTuple

from tests.support.clients import Browser
from tests.support.sites import Clock, make_site, stored_trails
from wsdm_adapt import WSGIMiddleware
from wsdm_adapt.ingest.fetch import USER_AGENT
from wsdm_adapt.store import counts, open_store
from wsdm_adapt_asgi import ASGIMiddleware

URLS = ["/", "/a", "/b", "/c", "/d"]
HTML = "text/html; charset=utf-8"
# Every page that the visitor has not seen, so that a block shows whose it is.
UNSEEN = """
when load do begin
  me := currentSession();
  clearSessionLinks(navigationAid, me);
  forEach n in subset(Nodes - trail(me), 1, 20): addSessionLink(navigationAid, me, currentNode(), n)
end
"""


def page(title="A page", content="<p>Words.</p>", head="", language="en"):
    return (
        f'<!doctype html><html lang="{language}"><head><title>{title}</title>{head}</head>'
        f"<body><main>{content}</main><footer>The end</footer></body></html>"
    ).encode()


@dataclass
class Answer:
    """Bytes are sent whole with their length. Any other body is a stream of chunks."""

    body: object = field(default_factory=page)
    headers: object = ()
    status: int = 200

    @property
    def chunks(self):
        return [self.body] if isinstance(self.body, bytes) else iter(self.body)

    @property
    def header_list(self):
        given = list(self.headers.items() if isinstance(self.headers, dict) else self.headers)
        defaults = {"Content-Type": HTML}
        if isinstance(self.body, bytes):
            defaults["Content-Length"] = str(len(self.body))
        names = {name for name, _ in given}
        headers = [header for header in defaults.items() if header[0] not in names] + given
        return [(name, value) for name, value in headers if value is not None]


class Seen(NamedTuple):
    """A request as the host got it."""

    path: str
    headers: dict
    adaptation: object
    address: str

    @property
    def is_ours(self):
        return self.headers.get("user-agent") == USER_AGENT


class Host:
    def __init__(self):
        # By path: an Answer, or a function from Seen to one.
        self.answers = {}
        # Visitors' requests, and the middleware's own.
        self.seen = []
        self.asked = []

    def _answer(self, seen):
        (self.asked if seen.is_ours else self.seen).append(seen)
        answer = self.answers.get(seen.path) or Answer(page(f"Title of {seen.path}"))
        return answer(seen) if callable(answer) else answer

    def wsgi(self, environ, start_response):
        names = [key for key in environ if key.startswith("HTTP_")]
        headers = {key[5:].lower().replace("_", "-"): environ[key] for key in names}
        path = (
            (environ["SCRIPT_NAME"] + environ["PATH_INFO"])
            .encode("latin-1")
            .decode(errors="replace")
        )
        seen = Seen(path, headers, environ.get("wsdm_adapt.request"), environ.get("REMOTE_ADDR"))
        answer = self._answer(seen)
        start_response(f"{answer.status} {HTTPStatus(answer.status).phrase}", answer.header_list)
        return answer.chunks

    async def asgi(self, scope, receive, send):
        headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        seen = Seen(scope["path"], headers, scope.get("wsdm_adapt.request"), scope["client"][0])
        answer = self._answer(seen)
        pairs = [(name.encode(), value.encode()) for name, value in answer.header_list]
        await send({"type": "http.response.start", "status": answer.status, "headers": pairs})
        if isinstance(answer.body, bytes):
            await send({"type": "http.response.body", "body": answer.body})
            return
        for chunk in answer.body:
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})


class WrappedSite:
    def __init__(self, folder, protocol, toml="", *, urls=URLS, policy=UNSEEN, app=None):
        self.config = make_site(folder, urls, toml, policy=policy)
        self.clock = Clock()
        self.host = Host()
        self.answers = self.host.answers
        self.bare = app or getattr(self.host, protocol)
        self._middleware = WSGIMiddleware if protocol == "wsgi" else ASGIMiddleware
        self._workers = []
        self.app = self.start_worker()

    def start_worker(self, app=None):
        self._workers.append(self._middleware(app or self.bare, self.config, clock=self.clock))
        return self._workers[-1]

    def browser(self, *visited, headers=None, **connection):
        browser = Browser(self.app, headers, **connection)
        for url in visited:
            browser.click(url)
        return browser

    def assert_untouched(self, url, headers=None, method="GET"):
        """For a newcomer, and for a visitor with a session."""
        bare = Browser(self.bare).get(url, headers, method=method)
        for browser in self.browser(), self.browser("/d"):
            reply = browser.get(url, headers, method=method)
            assert (reply.status, reply.headers) == (bare.status, bare.headers)
            assert reply.body == bare.body

    def sync(self):
        for worker in self._workers * min(len(self._workers), 2):
            worker.engine.sync()

    def trails(self):
        self.sync()
        return stored_trails(self.config)

    def _query(self, read):
        self.sync()
        with open_store(self.app.engine.config) as db:
            return read(db)

    def outcomes(self):
        return self._query(lambda db: counts.tallies_since(db, 0))

    def edges(self):
        """(source, page) of each stored view."""
        sql = f"SELECT {_id('source')}, {_id('node')} FROM views ORDER BY time, id"
        return self._query(lambda db: list(db.query(sql)))

    def steps(self):
        sql = f"SELECT {_id('source')}, {_id('target')}, sum(count) FROM steps GROUP BY 1, 2"
        return self._query(lambda db: {(a, b): count for a, b, count in db.query(sql)})

    def offered(self):
        """Titles by URL, as a crawler sees them on the last page."""
        self.sync()
        reply = Browser(self.app).get("/d", {"user-agent": None})
        return dict(zip(reply.links, reply.titles, strict=True))

    def close(self):
        for worker in self._workers:
            worker.close()


def _id(column):
    return f"(SELECT nodes.id FROM nodes WHERE number = {column})"
