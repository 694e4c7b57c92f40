"""PgBouncer in transaction mode, with a pool that the site's own queries share."""

from contextlib import ExitStack

import psycopg
import pytest

from tests.support.clients import Browser
from tests.support.postgres import pgbouncer
from tests.support.sites import Clock, import_trails, make_site, run, stored_trails
from wsdm_adapt.config import load_config
from wsdm_adapt.store import open_store

URLS = ["/", "/a", "/b", "/c", "/d"]
HOURLY = """
when initialization do addTrackingVariable website.ticks
when every 1 hours do begin website.ticks := website.ticks + 1; alert("tick") end
"""
SESSION_STATE = [
    "SELECT name, setting FROM pg_settings",
    "SELECT name FROM pg_prepared_statements",
    "SELECT name FROM pg_cursors WHERE name != ''",
    "SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()",
    "SELECT pg_my_temp_schema()",
    "SELECT * FROM orders",
]


@pytest.fixture(params=[1, 3])
def pool_size(request):
    return request.param


@pytest.fixture
def url(postgres, pool_size):
    direct = postgres.new_database()
    with psycopg.connect(direct) as connection:
        connection.execute("CREATE TABLE orders AS SELECT 1 AS id")
    with pgbouncer(postgres, pool_size) as port:
        pooled = direct.replace(f":{postgres.port}/", f":{port}/")
        state_of_each_connection(pooled, pool_size)
        yield pooled


def state_of_each_connection(url, pool_size):
    """As the site finds it. Open transactions take every connection of the pool at once."""
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(pool_size)]
        return [[client.execute(sql).fetchall() for sql in SESSION_STATE] for client in clients]


def test_all_works_and_leaves_no_state_on_a_connection(tmp_path, url, pool_size, worker, caplog):
    before = state_of_each_connection(url, pool_size)
    config, clock = make_site(tmp_path, URLS, f'[store]\nurl = "{url}"', policy=HOURLY), Clock()
    trails = [["/a", "/c"]] * 40
    import_trails(config, trails)
    run("check", "-c", config)
    sites = [worker(config, clock=clock), worker(config, clock=clock)]
    for site in sites * 4:
        Browser(site).browse("/b", "/d")
        site.engine.sync()
    clock.advance(3700)
    for site in sites:
        site.engine.sync()
    for site in sites:
        site.close()
    assert ["tick" in message for message in caplog.messages] == [True]
    run("store", "backup", tmp_path / "backup.db", "-c", config)
    run("store", "restore", tmp_path / "backup.db", "--replace", "-c", config)
    assert stored_trails(config) == [*trails, *[["/b", "/d"]] * 8]
    assert state_of_each_connection(url, pool_size) == before


def test_a_lease_has_one_holder_and_takes_no_connection_from_the_pool(tmp_path, url, pool_size):
    config = load_config(make_site(tmp_path, URLS, f'[store]\nurl = "{url}"'))
    before = state_of_each_connection(url, pool_size)
    with open_store(config) as first, open_store(config) as second:
        lease = first.try_lease("job", seconds=3600)
        assert [second.try_lease("job") for _ in range(pool_size)] == [None] * pool_size
        assert state_of_each_connection(url, pool_size) == before
        assert lease.renew()
        lease.release()
        expired = second.try_lease("job", seconds=0)
        assert first.try_lease("job", seconds=3600)
        assert not expired.renew()
        expired.release()
        assert second.try_lease("job") is None
