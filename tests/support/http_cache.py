"""A small HTTP cache after RFC 9111, to stand for a browser's or a shared one."""

from dataclasses import dataclass

from werkzeug.http import parse_dict_header

from tests.support.clients import Reply

_CONDITIONS = {"etag": "if-none-match", "last-modified": "if-modified-since"}
# What nginx's proxy_cache_valid, or a browser's heuristic, gives a response that states none.
DEFAULT_TTL = 100


@dataclass
class Entry:
    reply: Reply
    validated_at: float
    # The request headers that Vary names, as they were.
    selectors: dict


def _control(reply):
    return parse_dict_header(", ".join(reply.all("cache-control")).lower())


class HttpCache:
    """Wraps `send(method, url, headers)`, and is called in the same way."""

    def __init__(self, send, clock, *, is_shared):
        self.entries = {}
        self._send = send
        self._clock = clock
        self._is_shared = is_shared

    def __call__(self, method, url, headers, *, revalidate=False):
        if method != "GET":
            return self._send(method, url, headers)
        entry = self.entries.get(url)
        if entry and any(headers.get(name) != value for name, value in entry.selectors.items()):
            entry = None
        if entry is None:
            return self._keep(url, headers, self._send(method, url, headers))
        if not revalidate and self._clock() - entry.validated_at < self._ttl(entry.reply):
            return entry.reply
        own = {name: value for name, value in headers.items() if name not in _CONDITIONS.values()}
        for validator, condition in _CONDITIONS.items():
            if value := entry.reply.header(validator):
                own[condition] = value
        reply = self._send(method, url, own)
        if reply.status == 304:
            assert reply.header("etag") in (None, entry.reply.header("etag"))
            renewed = {name for name, _ in reply.headers}
            kept = [line for line in entry.reply.headers if line[0] not in renewed]
            reply = Reply(200, kept + reply.headers, entry.reply.chunks)
        return self._keep(url, headers, reply)

    def _keep(self, url, headers, reply):
        control = _control(reply)
        is_forbidden = "no-store" in control or (self._is_shared and "private" in control)
        if reply.status == 200 and not is_forbidden:
            # A browser takes a cookie once. A shared cache may hand it to everyone.
            lines = [each for each in reply.headers if self._is_shared or each[0] != "set-cookie"]
            varied = parse_dict_header(", ".join(reply.all("vary")).lower())
            selectors = {name: headers.get(name) for name in varied}
            self.entries[url] = Entry(Reply(200, lines, reply.chunks), self._clock(), selectors)
        elif reply.status != 304:
            self.entries.pop(url, None)
        return reply

    def _ttl(self, reply):
        control = _control(reply)
        if "no-cache" in control:
            return 0
        if "max-age" in control:
            return int(control["max-age"])
        return DEFAULT_TTL if self._is_shared or reply.header("last-modified") else 0
