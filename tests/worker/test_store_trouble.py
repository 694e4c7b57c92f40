"""With the store locked, missing or corrupt, every request succeeds without waiting for it."""

import sqlite3
import sys
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.conftest import plain_pages
from tests.support.clients import Browser
from tests.support.sites import make_site
from wsdm_adapt import WSGIMiddleware
from wsdm_adapt.config import load_config
from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import open_store
from wsdm_adapt.worker.store_link import StoreLink

URLS = ["/", "/a", "/b", "/c", "/d"]
FAULTS = ["lock", "delete", "corrupt"]


@contextmanager
def calls_into_the_store():
    """This thread's. A request that makes none cannot wait for it."""
    calls = []

    def note(frame, event, argument):
        if event == "call" and "/wsdm_adapt/store/" in frame.f_code.co_filename:
            calls.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        yield calls
    finally:
        sys.setprofile(None)


def cause(fault, store, held):
    if fault == "delete":
        store.unlink(missing_ok=True)
    elif fault == "corrupt":
        store.write_bytes(b"noise" * 2000)
    else:
        # An earlier fault may have left nothing to lock.
        with suppress(sqlite3.DatabaseError):
            other = sqlite3.connect(f"{store.as_uri()}?mode=rw", timeout=0, uri=True)
            held.enter_context(closing(other)).execute("BEGIN IMMEDIATE")


@settings(max_examples=25)
@given(st.lists(st.sampled_from([*URLS, *FAULTS]), min_size=4, max_size=20))
def test_requests_succeed_whatever_befalls_the_store(tmp_path_factory, events):
    config = make_site(tmp_path_factory.mktemp("site"), URLS)
    with closing(WSGIMiddleware(plain_pages, config)) as site, ExitStack() as held:
        visitor = Browser(site)
        for event in events:
            if event in FAULTS:
                cause(event, config.with_name("adapt.db"), held)
                continue
            with calls_into_the_store() as calls:
                reply = visitor.click(event)
            assert calls == []
            assert reply.status == 200
            assert reply.body.replace(reply.block, b"") == Browser(plain_pages).get(event).body
        assert Browser(site).get("/").links


def test_a_replaced_store_is_not_opened_while_a_thread_still_uses_the_old_one(tmp_path):
    config, other = (load_config(make_site(tmp_path / name, URLS)) for name in "ab")
    open_store(other).close()
    with closing(StoreLink(config, ProblemLog())) as store:
        with store.connect("a slow job"):
            (tmp_path / "b/adapt.db").replace(tmp_path / "a/adapt.db")
            with pytest.raises(StoreError, match="replaced"), store.connect("another job"):
                pass
        with store.connect("another job") as db:
            assert not db.is_gone()
