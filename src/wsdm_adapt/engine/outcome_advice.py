"""Says what to change when nearly all recent traffic has one outcome that stops us working.

It says the same when the app gives our own requests no page. The log, `check` and the console all
show this one text.
"""

from collections import Counter

from wsdm_adapt.config import Config
from wsdm_adapt.http.outcomes import Served, Skip
from wsdm_adapt.store import Database, counts, readings

_DAYS = 7
_FEWEST_RESPONSES = 200
_NEARLY_ALL = 0.9
# Where more blocks than this are personal, the site works, however many other responses it sends.
_MOST_PERSONAL = 0.01

# Crawlers, uptime monitors and `check --url` can outnumber the visitors of a site that works.
_NOT_PAGE_VIEWS = (Served.BOT, Served.PREFETCH, Served.NOT_FOUND, Skip.METHOD)

# Each of these goes on from "Nearly all recent responses".
_ADVICE: dict[str, str] = {
    Served.BOT: "went to crawlers or to clients with no User-Agent: if people do visit, have your"
    " proxy or CDN pass their User-Agent header on.",
    Served.MASKED_AGENT: "went to CloudFront, which hides each visitor's request headers, so"
    " nobody is followed: give its behavior the origin request policy AllViewer, or"
    " AllViewerExceptHostHeader.",
    Served.FIRST_VIEW: "set our cookie, which never came back: let the cookie and Set-Cookie"
    " through your proxy or CDN, and on a site without HTTPS set [sessions] secure = false.",
    Served.SHARED_CACHE: "may be kept by a shared cache, so nobody gets a personal block: set"
    " [cache] fragment = true if a CDN or caching proxy is in front, and [cache] shared = false"
    " if none is.",
    Served.CDN: "came through a CDN or Varnish, so nobody gets a personal block: set [cache]"
    " fragment = true, or [cache] cdn_honours_private = true for a CDN that never stores a"
    " private response.",
    Served.DECLINED: "went to visitors who send DNT or Sec-GPC, so nobody is followed: stop your"
    " proxy from adding those request headers.",
    Served.NO_SECRET: "left before the store had given a key for our cookie, so nobody is"
    " followed: make the store reachable from the site, or set [sessions] secret.",
    Served.NOTHING_TO_RECOMMEND: "had no link to offer: run `wsdm-adapt recommend URL` on a page,"
    " and change [policy] use, [editorial] exclude or [block] skip until it lists some.",
    Served.DEFERRED: "left the view to our script, whose request never arrived: if people do"
    " visit, have your proxy or CDN pass /_adapt/ on to the site, POST included.",
    Skip.FRAGMENT: "were for a frame or a part of a page, which get no block: to have one there,"
    " show the links from your own template.",
    Skip.STATUS: "were redirects or errors, which get no block: run `wsdm-adapt check --url"
    " ADDRESS`, and list in the sitemap the URLs that answer 200.",
    Skip.NOT_HTML: "were not HTML, so they got no block: send pages as Content-Type: text/html,"
    " and take other files out of the sitemap.",
    Skip.DOWNLOAD: "were downloads, which get no block: drop Content-Disposition from pages, or"
    " make it inline.",
    Skip.SEALED: "were signed or marked no-transform, so they got no block: drop no-transform, or"
    " add it and any digest outside our middleware.",
    Skip.CHARSET: "were in a charset that cannot take the block: send pages as UTF-8.",
    Skip.CODING: "were compressed in a way that we cannot read: move compression outside our"
    " middleware, or install wsdm-adapt[brotli,zstd].",
    Skip.TOO_LARGE: "were too large to take a block: keep pages under 8 MB, or stream them with"
    " no Content-Length.",
    Skip.WRONG_LENGTH: "were not as long as their Content-Length, so they got no block: mend the"
    " view or middleware that sets that header.",
    Skip.SENT_DIRECTLY: "were sent by the server, past our middleware: turn off X-Sendfile,"
    " X-Accel-Redirect or write() for HTML pages, or use `wsdm-adapt build` if they are files.",
    Skip.NOT_A_DOCUMENT: "were not whole HTML documents, so they got no block: start each page"
    " with <!doctype html>.",
    Skip.AMP_OR_FRAMESET: "were AMP pages or framesets, which allow no block: list the ordinary"
    " pages in the sitemap instead.",
    Skip.NO_PLACE: "ended inside a script, comment or tag, so they had no place for a block:"
    " close it in the site's template.",
    Skip.OTHER_LANGUAGE: "were in a language in which we know no other page: correct [languages]"
    " or the pages' <html lang>, or run `wsdm-adapt index`.",
    Skip.FAILURE: "were sent unchanged because adapting them failed: mend the fault that the"
    " wsdm_adapt logger names.",
}
_NO_CONSENT = (
    "went to visitors who had not consented, so nobody is followed: accept your banner, and make"
    " [consent] fit the cookie that it then sets."
)
_NO_CONFIGURED_PLACE = (
    "lacked the place that [block] place names, so they got no block: correct that key, or"
    " remove it."
)
_SCRIPT_LEFT_OUT = (
    "went to a shared cache without the script of [cache] fragment, so nobody gets a personal"
    " block: allow 'self' in the script-src and connect-src of your Content-Security-Policy."
)
_REFUSED = (
    "The app gives our own requests no page ({cause}), so none is learned or withdrawn: unless the"
    ' site is down, let the User-Agent "wsdm-adapt (bot)" in and name the site in [site] hosts, or'
    " set [site] read_pages = false and run `wsdm-adapt index`."
)
_ONLY_STOP_SESSIONS = (
    Served.SHARED_CACHE,
    Served.CDN,
    Served.MASKED_AGENT,
    Served.DECLINED,
    Served.FIRST_VIEW,
)


def outcome_advice(config: Config, db: Database, now: float) -> str | None:
    """Return each cause with its change, or None if nothing needs changing."""
    outcome = _dominant_outcome(db, counts.day_of(now))
    advice = outcome and _advice_for(config, outcome)
    sentences = [f"Nearly all recent responses {advice}"] if advice else []
    if config.site.read_pages and (cause := readings.refusal(db)):
        sentences.append(_REFUSED.format(cause=cause))
    return " ".join(sentences) or None


def _dominant_outcome(db: Database, today: int) -> str | None:
    """Return the outcome of nearly all responses, unless personal blocks are being served.

    It reads back only as many days as it takes to judge, so that advice ends soon after the fix.
    """
    for day in range(today, today - _DAYS, -1):
        tallies = Counter(counts.tallies_since(db, day))
        views = Counter({name: n for name, n in tallies.items() if name not in _NOT_PAGE_VIEWS})
        if views.total() >= _FEWEST_RESPONSES:
            return _commonest(views)
    # A whole week has had too few page views, which may be because people are taken for bots.
    if tallies.total() >= _FEWEST_RESPONSES and not tallies[Served.PERSONAL]:
        return _commonest(tallies)
    return None


def _commonest(tallies: Counter[str]) -> str | None:
    [(outcome, count)], total = tallies.most_common(1), tallies.total()
    is_working = tallies[Served.PERSONAL] > _MOST_PERSONAL * total
    return outcome if count >= _NEARLY_ALL * total and not is_working else None


def _advice_for(config: Config, outcome: str) -> str | None:
    """Return None for an outcome that the owner has chosen, or has already dealt with."""
    if outcome in _ONLY_STOP_SESSIONS and not config.sessions.enabled:
        return None
    match outcome:
        case Served.SHARED_CACHE if not config.cache.shared:
            return None
        case Served.CDN if config.cache.cdn_honours_private:
            return None
        case Served.NOTHING_TO_RECOMMEND if {"*", "/*"}.intersection(config.block.skip):
            return None
        case Served.SHARED_CACHE | Served.CDN if config.cache.fragment:
            return _SCRIPT_LEFT_OUT
        case Served.DECLINED if config.consent.cookie or config.consent.function:
            return _NO_CONSENT
        case Skip.NO_PLACE if config.block.place:
            return _NO_CONFIGURED_PLACE
    return _ADVICE.get(outcome)
