"""Calls a WSGI app from the background, in whichever way its server allows.

- With threads, on a thread of ours, as one more request beside the visitors'.
- Under gevent, in a greenlet on the server's hub, to which the app's connections belong.
- Where `wsgi.multithread` is false, in a fork of the worker. An app that cannot be forked is
  called between two visitors, one of whom may then have to wait for it.
"""

import math
import os
import sys
import time
from _queue import SimpleQueue
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from wsdm_adapt.errors import AdaptError
from wsdm_adapt.ingest.crawl.apps import AppRequest, get_from_wsgi
from wsdm_adapt.ingest.fetch import Fetched
from wsdm_adapt.middleware.app_calls import PendingCall
from wsdm_adapt.middleware.app_copy import AppCopy, can_copy
from wsdm_adapt.middleware.app_reader import AppCall
from wsdm_adapt.native import gevent_hub, new_lock, sleep, start_thread
from wsdm_adapt.store import cache_folder
from wsdm_adapt.worker.jobs.pages import ReadingStopped
from wsdm_adapt.worker.live import LiveEngine
from wsdm_adapt.worker.scheduler import JobContext

# A turn is taken after this long without a visitor, or at any gap once it has been waited for.
_QUIET_SECONDS = 0.1
_WAIT_FOR_QUIET_SECONDS = 1
_WAIT_FOR_GAP_SECONDS = 15
_STEP_SECONDS = 0.005
_LONGEST_UNREAD_SECONDS = 1
# A page of ours that hangs is not to stop the site.
_LONGEST_VISITOR_WAIT_SECONDS = 10


class AppTurns:
    """Keeps our calls and visitors' requests apart, on a server that makes one at a time.

    Each side sets its own flag before it reads the other's, so a visitor takes no lock.
    """

    def __init__(self, *, has_server: bool) -> None:
        self.seconds_held = 0.0
        self._visitor: object = None
        # A test client may keep a response without reading it to its end.
        self._longest_turn = math.inf if has_server else _LONGEST_UNREAD_SECONDS
        self._handed_over_at = math.inf
        self._left_at = 0.0
        self._is_ours = False
        self._ours = new_lock()

    def serve(
        self, app: WSGIApplication, environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        """Call the app for a visitor, whose turn lasts until the response is closed."""
        self.enter(visitor := object())
        try:
            result = app(environ, start_response)
            # The server must recognise its file wrapper, and sends that without the app's help.
            if type(result) in (list, tuple) or _is_file(result, environ):
                self.leave(visitor)
                return result
        except BaseException:
            self.leave(visitor)
            raise
        self.hand_over()
        return _ResponseInTurn(result, self, visitor)

    def enter(self, visitor: object) -> None:
        self._visitor, self._handed_over_at = visitor, math.inf
        if self._is_ours:
            if self._ours.acquire(timeout=_LONGEST_VISITOR_WAIT_SECONDS):
                self._ours.release()
            else:
                self._is_ours = False

    def hand_over(self) -> None:
        """Note that the app waits for the server to take the next part of a response."""
        self._handed_over_at = time.monotonic()

    def leave(self, visitor: object) -> None:
        if self._visitor is visitor:
            self._visitor, self._left_at = None, time.monotonic()

    @contextmanager
    def take(self, context: JobContext, quiet_seconds: float = 0) -> Iterator[None]:
        """Keep visitors out of the app. A forced run may be within a visitor's own request."""
        started = time.monotonic()
        while True:
            now = time.monotonic()
            is_time = now > min(self._left_at + quiet_seconds, started + _WAIT_FOR_QUIET_SECONDS)
            if (is_time or context.is_urgent or context.force) and self._ours.acquire(
                blocking=False
            ):
                self._is_ours = True
                try:
                    is_abandoned = now > self._handed_over_at + self._longest_turn
                    if self._visitor is None or is_abandoned or context.force:
                        yield
                        return
                finally:
                    self.seconds_held += time.monotonic() - now
                    self._is_ours = False
                    self._ours.release()
            if context.is_cancelled or now > started + _WAIT_FOR_GAP_SECONDS:
                raise ReadingStopped
            sleep(_STEP_SECONDS)


def _is_file(result: object, environ: WSGIEnvironment) -> bool:
    wrapper = environ.get("wsgi.file_wrapper")
    if isinstance(wrapper, type) and isinstance(result, wrapper):
        return True
    # uWSGI's is a function that returns the file itself, and apps bring wrappers of their own.
    return hasattr(result, "fileno") or hasattr(result, "filelike") or hasattr(result, "file")


class _ResponseInTurn:
    """Ends a visitor's turn with their response."""

    def __init__(self, result: Iterable[bytes], turns: AppTurns, visitor: object) -> None:
        self._result = result
        self._turns = turns
        self._visitor = visitor

    def __iter__(self) -> Iterator[bytes]:
        try:
            self._turns.enter(self._visitor)
            for chunk in self._result:
                self._turns.hand_over()
                yield chunk
                self._turns.enter(self._visitor)
        finally:
            self._turns.leave(self._visitor)

    def close(self) -> None:
        self._turns.enter(self._visitor)
        try:
            if hasattr(self._result, "close"):
                self._result.close()
        finally:
            self._turns.leave(self._visitor)


class WSGICaller:
    """`mark` returns the keys by which the middleware and the app know a request as ours."""

    def __init__(self, app: WSGIApplication, mark: Callable[[AppRequest], dict[str, Any]]) -> None:
        # None unless the server makes one request at a time.
        self.turns: AppTurns | None = None
        # The process whose server has been looked at.
        self.followed_in: int | None = None
        self._app = app
        self._mark = mark
        self._hub: Any = None
        self._has_server = False
        self._calls: SimpleQueue[PendingCall | None] | None = None

    @property
    def seconds_held(self) -> float:
        return self.turns.seconds_held if self.turns else 0

    def join(self, engine: LiveEngine) -> None:
        """Take the engine, which is made after its caller."""
        self._engine = engine
        engine.worker.on_stop.append(self.end_thread)

    def follow(self, environ: WSGIEnvironment) -> None:
        """Look at the server, in the first request that a process gets."""
        self.followed_in, self._calls = os.getpid(), None
        self._hub = gevent_hub()
        is_serial = not environ.get("wsgi.multithread") and self._hub is None
        config = self._engine.config.site
        is_needed = config.read_pages or config.sitemap_is_in_app
        # A test client names none, and its process is not ours to fork.
        self._has_server = "SERVER_SOFTWARE" in environ or "uwsgi.version" in environ
        self.turns = AppTurns(has_server=self._has_server) if is_serial and is_needed else None

    def end_thread(self) -> None:
        """Let our thread end after its call, and with it the app's connections there."""
        calls, self._calls = self._calls, None
        if calls:
            calls.put(None)

    @contextmanager
    def open(self, context: JobContext) -> Iterator[AppCall]:
        """Give a way to call the app. Each batch has a new fork, of the app as it is now."""
        copies: list[AppCopy] = []
        try:
            yield partial(self._call, context, copies)
        finally:
            for copy in copies:
                copy.close()

    def _call(self, context: JobContext, copies: list[AppCopy], request: AppRequest) -> Fetched:
        if context.force:
            return self._call_in_turn(request, context)
        if copies or self._fork(context, copies):
            try:
                outcome = copies[0].get(request, context)
            except BaseException:
                copies.pop().close()
                raise
            if isinstance(outcome, AdaptError):
                raise outcome
            return outcome
        call = PendingCall(partial(self._call_in_turn, request, context))
        if self._hub is not None:
            self._hub.loop.run_callback_threadsafe(sys.modules["gevent"].spawn, call.run)
            return call.result(context, request.seconds)
        if not request.is_page:
            # The sitemap's job can wait for as long as it takes, and no page is to wait behind it.
            return self._call_in_turn(request, context)
        return self._call_on_thread(call, context, request.seconds)

    def _call_on_thread(self, call: PendingCall, context: JobContext, seconds: float) -> Fetched:
        """Run the call on one lasting thread, since an app may keep a connection for each."""
        if (calls := self._calls) is None:
            calls = self._calls = SimpleQueue()
            start_thread(_run_calls, calls)
        calls.put(call)
        try:
            return call.result(context, seconds)
        finally:
            if call.is_pending:
                self.end_thread()

    def _fork(self, context: JobContext, copies: list[AppCopy]) -> bool:
        """Add a copy of the app, and return True, if one is needed and can be made."""
        engine = self._engine
        if not (self.turns and self._has_server):
            return False
        config = engine.config
        paths = config.resolve(config.store.url), cache_folder(config)
        own_paths = tuple(str(path.resolve()) for path in paths)
        with self.turns.take(context):
            if can_copy(own_paths, engine.worker.store.sockets()):
                copies.append(AppCopy(self._call_in_copy, own_paths))
        return bool(copies)

    def _call_in_copy(self, request: AppRequest) -> Fetched:
        # Or the fork would take itself for a new worker, and start every job.
        self._engine.lifecycle.running_in = os.getpid()
        return self._call_here(request)

    def _call_in_turn(self, request: AppRequest, context: JobContext) -> Fetched:
        if self.turns is None:
            return self._call_here(request)
        with self.turns.take(context, _QUIET_SECONDS if request.is_page else 0):
            return self._call_here(request)

    def _call_here(self, request: AppRequest) -> Fetched:
        keys = {"wsgi.multithread": self.turns is None, **self._mark(request)}
        return get_from_wsgi(self._app, request, keys)


def _run_calls(calls: "SimpleQueue[PendingCall | None]") -> None:
    while call := calls.get():
        call.run()
