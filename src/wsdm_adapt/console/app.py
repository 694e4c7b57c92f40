"""Takes a request to its screen, past the checks that every one of them needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlencode

from werkzeug import Request, Response
from werkzeug.exceptions import (
    Forbidden,
    HTTPException,
    MethodNotAllowed,
    NotFound,
    ServiceUnavailable,
    TooManyRequests,
)

from wsdm_adapt.console import advice, experiments, overview, pages, policy, ratings, site_map, why
from wsdm_adapt.console.access import Access, is_same_origin
from wsdm_adapt.console.screen import Screen, render_page
from wsdm_adapt.engine.snapshot import Snapshot
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import console_access, open_store
from wsdm_adapt.worker.live import LiveEngine

_STORE_WAIT_SECONDS = 3
_SIGNED_OUT = "You were signed out, so nothing was done."
_STATIC = Path(__file__).with_name("static")
_ASSETS = {
    "/console.css": "text/css",
    "/screens.css": "text/css",
    "/editor.js": "text/javascript",
    "/icon.svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "private, no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # A link from here to one of the site's pages must not look like a visitor's click.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
# Few requests at a time, so that a flood here leaves the server's threads to the host. This is a
# list because a semaphore that gevent has patched does not work between real threads.
_free_slots = [None] * 6


def answer(request: Request, engine: LiveEngine, snapshot: Snapshot) -> Response:
    """Return the response to any request under the console's URL, with its security headers."""
    # The whole body has a limit already, and Werkzeug's own is below a long policy.
    request.max_form_memory_size = None
    try:
        response = _answer_if_on(request, engine, snapshot)
    except HTTPException as error:
        response = Response(error.get_body(), error.code, error.get_headers())
    response.headers.update(_HEADERS)
    return response


def _answer_if_on(request: Request, engine: LiveEngine, snapshot: Snapshot) -> Response:
    """Open the store and respond, or raise NotFound if no password is set."""
    try:
        with (
            _request_slot(),
            open_store(engine.config, create=False, wait_seconds=_STORE_WAIT_SECONDS) as db,
        ):
            if not (password_hash := console_access.password_hash(db)):
                raise NotFound
            access = Access(request, db, password_hash, engine.clock())
            response = _respond(Screen(request, engine, snapshot, db, access))
    except StoreError:
        # The cause names the store, so it is for the log, where the engine has put it.
        return _asset(request) or _store_is_busy(request)
    if response.mimetype == "text/html":
        forwarded = request.headers.get("X-Forwarded-Proto", "")
        secure = engine.config.sessions.wants_secure_cookie(request.is_secure, forwarded)
        access.set_cookies(response, secure=secure)
    return response


def _asset(request: Request) -> Response | None:
    """Return the static file that is asked for, if one is."""
    if request.method not in ("GET", "HEAD") or request.path not in _ASSETS:
        return None
    return Response((_STATIC / request.path[1:]).read_bytes(), mimetype=_ASSETS[request.path])


def _store_is_busy(request: Request) -> Response:
    """Return a page whose button repeats the request, so that no draft is lost.

    A password is left out, and signing in again then asks for it.
    """
    is_ours = request.method == "POST" and is_same_origin(request)
    fields = (request.form if is_ours else request.args).items(multi=True)
    path = request.path.strip("/")
    address = quote(f"{request.script_root}/{path}" if path in _ROUTES else request.script_root)
    values = {
        "method": "post" if is_ours else "get",
        "address": f"{address}?{urlencode(request.args)}" if is_ours else address,
        "fields": [(name, value) for name, value in fields if name != "password"],
    }
    response = render_page(request, "busy", values, 503)
    response.headers["Retry-After"] = "5"
    return response


@contextmanager
def _request_slot() -> Iterator[None]:
    """Hold one of the few slots for console requests, or raise ServiceUnavailable."""
    try:
        slot = _free_slots.pop()
    except IndexError:
        raise ServiceUnavailable("Too many requests at once.", retry_after=1) from None
    try:
        yield
    finally:
        _free_slots.append(slot)


def _respond(screen: Screen) -> Response:
    """Return the screen's response, or an error page for an HTTP error."""
    try:
        return _route(screen)
    except HTTPException as error:
        page = "login" if isinstance(error, TooManyRequests) else "error"
        values = {"problem": error.description, "name": error.name}
        response = screen.render(page, values, error.code or 500)
        response.headers.update(error.get_headers())
        return response


def _route(screen: Screen) -> Response:
    """Check the method, the CSRF token and the sign-in, and then call the handler."""
    request, path = screen.request, screen.request.path
    method = "GET" if request.method == "HEAD" else request.method
    if asset := _asset(request):
        return asset
    if (handlers := _ROUTES.get(path.strip("/"))) is None:
        raise NotFound("The console has no such page.")
    if method not in handlers:
        raise MethodNotAllowed(list(handlers))
    if method == "POST" and not screen.access.is_from_our_form():
        if "text" in request.form and is_same_origin(request):
            return _give_draft_back(screen)
        raise Forbidden("This form is out of date, or came from another site. Open it again.")
    if screen.access.is_signed_in or handlers[method] is _sign_in:
        return handlers[method](screen)
    if method == "POST":
        return screen.render("login", {"problem": _SIGNED_OUT}, 403)
    return screen.render("login", {"problem": ""})


def _give_draft_back(screen: Screen) -> Response:
    """Refuse the editor's form of an earlier sign-in, and keep its text."""
    if not screen.access.is_signed_in:
        return screen.render("login", {"problem": _SIGNED_OUT}, 403)
    response = policy.resume(screen)
    response.status_code = 403
    return response


def _sign_in(screen: Screen) -> Response:
    form = screen.request.form
    if "password" not in form:
        return screen.render("login", {"problem": ""})
    if not screen.access.sign_in(form.get("password", "")):
        return screen.render("login", {"problem": "That is not the password."}, 403)
    if "text" in form:
        return policy.resume(screen)
    wanted = form.get("next", "")
    return screen.redirect(wanted if "GET" in _ROUTES.get(wanted, ()) else "")


def _sign_out(screen: Screen) -> Response:
    screen.access.sign_out()
    return screen.redirect()


_ROUTES: dict[str, dict[str, Callable[[Screen], Response]]] = {
    "": {"GET": overview.show, "POST": overview.turn_on_or_off},
    "map": {"GET": site_map.show, "POST": site_map.undo_or_redo},
    "pages": {"GET": pages.show, "POST": pages.edit},
    "policy": {"GET": policy.show, "POST": policy.act},
    "why": {"GET": why.show},
    "advice": {"GET": advice.show},
    "experiments": {"GET": experiments.show},
    "ratings": {"GET": ratings.show},
    "login": {"GET": Screen.redirect, "POST": _sign_in},
    "logout": {"POST": _sign_out},
}
