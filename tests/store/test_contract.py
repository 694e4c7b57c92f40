"""What every kind of store must do, seen through the middleware and the command line."""

import json
import threading

import pytest

from tests.support.clients import Browser
from tests.support.sites import (
    Clock,
    eventually,
    import_trails,
    make_site,
    run,
    stored_trails,
)
from tests.support.stores import a_writer_waits
from wsdm_adapt import Engine
from wsdm_adapt.config import load_config
from wsdm_adapt.errors import StoreError
from wsdm_adapt.store import open_store, schema, settings, views
from wsdm_adapt.worker.jobs import retention

pytestmark = pytest.mark.usefixtures("either_store")

URLS = ["/", "/a", "/b", "/c", "/d", "/caf%C3%A9", "/it's-100%25"]
DAY = 86_400
# Offers what others read with this page, and says what the policy has kept.
POLICY = """
when initialization do begin
  addTrackingVariable website.loads;
  addTrackingVariable website.ticks;
  addTrackingVariable website.ends;
  addTrackingVariable website.depth
end
when load do begin
  me := currentSession();
  website.loads := website.loads + 1;
  me.depth := me.depth + 1;
  peers := Sessions[FILTER ON s: currentNode()[s].views > 0];
  forEach n in Nodes[FILTER ON m: max(peers[MAP ON s: m[s].views]) > 0]: begin
    addSessionLink(nA, me, currentNode(), n) as offer;
    offer.reason := text(website.loads, " ", website.ticks, " ", website.ends)
  end
end
when sessionEnd do website.ends := website.ends + 1
when every 1 hours do begin
  website.ticks := website.ticks + 1;
  addLink(semantic, node("/d"), node("/c"))
end
"""


def offered(config, url):
    with Engine.open(config) as engine:
        return [link.url for link in engine.recommend([url])]


def contents(config, url=None):
    loaded = load_config(config)
    with open_store(loaded.with_store(url) if url else loaded) as db:
        rows = {
            table: sorted(map(repr, db.stream(f"SELECT {', '.join(columns)} FROM {table}")))
            for table, columns in db.tables().items()
        }
    return {table: [row for row in kept if "store id" not in row] for table, kept in rows.items()}


def settle(*sites):
    for _ in range(2):
        for site in sites:
            site.engine.sync()


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, URLS, policy=POLICY)


def test_imports_add_nothing_twice_and_export_what_they_read(config):
    trails = [[URLS[(number + step) % 7] for step in range(4)] for number in range(40)]
    import_trails(config, trails)
    import_trails(config, trails)
    assert stored_trails(config) == trails


def test_workers_share_the_secret_trails_and_titles(config, worker):
    sites = [worker(config), worker(config)]
    visitor = Browser(sites[0])
    for number, url in enumerate(["/a", "/b", "/c", "/d"]):
        visitor.app = sites[number % 2]
        visitor.click(url)
    settle(*sites)
    assert stored_trails(config) == [["/a", "/b", "/c", "/d"]]
    assert Browser(sites[0]).get("/c").titles == ["a", "b", "d"]


def test_sums_are_merged_and_triggers_and_endings_happen_once(config, worker):
    clock = Clock()
    sites = [worker(config, clock=clock), worker(config, clock=clock)]
    for site in sites:
        Browser(site).browse("/a", "/b")
    settle(*sites)
    clock.advance(3700)
    settle(*sites)
    with Engine.open(config, clock=clock) as engine:
        # The fifth load is the question's own.
        assert engine.recommend(["/a"])[0].reason == "5 1 2"
    assert offered(config, "/d") == ["/c"]


def test_steps_and_outcomes_are_counted_across_workers(config, worker):
    sites = [worker(config), worker(config)]
    for site in sites:
        Browser(site, {"DNT": "1"}).browse("/a", "/b", "/c")
        site.close()
    report = json.loads(run("report", "--json", "-c", config).stdout)
    assert report["anonymous_steps"] == sum(report["responses"].values()) == 6


def test_a_view_that_commits_late_is_not_missed(config, worker):
    reader = worker(config)

    def write(db, session, url):
        model = reader.engine.snapshot.model
        pages = map(model.match_url, ["/", url])
        views.add_live_views(db, [views.LiveView(model, session, 1, p, None, [], 0) for p in pages])

    def write_second():
        with open_store(load_config(config)) as db, db.transaction():
            write(db, 2**40, "/b")

    second = threading.Thread(target=write_second)
    with open_store(load_config(config)) as db, db.transaction():
        write(db, 2**41, "/a")
        second.start()
        # Were the second to commit now, the reader would move on past the first's views.
        eventually(lambda: a_writer_waits(db))
        assert stored_trails(config) == []
    second.join()
    eventually(lambda: Browser(reader).get("/").links == ["/a", "/b"])


def test_a_failed_transaction_leaves_nothing(config):
    with open_store(load_config(config)) as db:
        with pytest.raises(StoreError, match="nowhere"), db.transaction():
            settings.put(db, "name", "value")
            db.execute("DELETE FROM nowhere")
        assert settings.get(db, "name") is None


def test_a_lease_has_one_holder(config):
    with open_store(load_config(config)) as first, open_store(load_config(config)) as second:
        lease = first.try_lease("job")
        assert second.try_lease("job") is None
        lease.release()
        assert second.try_lease("job")


def test_a_migration_runs_once_and_an_older_release_then_refuses(config, monkeypatch):
    import_trails(config, [["/a", "/b"]])
    with monkeypatch.context() as patch:
        later = [*schema.MIGRATIONS, lambda tables: tables.table("later").create({"id": int})]
        patch.setattr(schema, "MIGRATIONS", later)
        assert stored_trails(config) == stored_trails(config) == [["/a", "/b"]]
    refusal = run("export", "sessions", "-c", config, exit_code=1).stderr
    assert f"has format {len(later)}" in refusal


def test_a_copy_is_whole_in_either_direction(config, worker, either_store, postgres, tmp_path):
    import_trails(config, [["/a", "/c"]] * 40)
    clock = Clock()
    site = worker(config, clock=clock)
    Browser(site).browse("/a", "/b")
    Browser(site, {"DNT": "1"}).browse("/a", "/b")
    clock.advance(3700)
    settle(site)
    site.close()
    other = postgres.new_database() if either_store == "sqlite" else str(tmp_path / "other.db")
    assert "hunter2" not in run("store", "copy", other, "-c", config).output
    assert contents(config, other) == contents(config)
    assert all(contents(config)[table] for table in ("pages", "steps", "policy_changes"))
    assert "--replace" in run("store", "copy", other, "-c", config, exit_code=1).stderr

    moved = load_config(config).with_store(other)
    site = worker(moved)
    Browser(site).browse("/d", "/caf%C3%A9")
    site.close()
    assert "/caf%C3%A9" in offered(moved, "/d")


def test_a_live_store_is_backed_up_and_restored(config, worker, tmp_path):
    site, backup = worker(config), tmp_path / "backup.db"
    Browser(site).browse("/a", "/b")
    settle(site)
    run("store", "backup", backup, "-c", config)
    Browser(site).browse("/a", "/c")
    settle(site)
    run("store", "restore", backup, "-c", config, exit_code=1)
    assert len(stored_trails(config)) == 2
    run("store", "restore", backup, "--replace", "-c", config)
    Browser(site).browse("/a", "/d")
    settle(site)
    assert stored_trails(config) == [["/a", "/b"], ["/a", "/d"]]
    assert Browser(site).get("/a").links == ["/b", "/d"]


@pytest.mark.parametrize("named_by", ["cookie", "name"])
def test_an_erased_session_is_gone_from_derived_data_too(config, worker, named_by, tmp_path):
    import_trails(config, [["/a", "/b"]])
    site = worker(config)
    visitor = Browser(site)
    visitor.browse("/a", "/c")
    settle(site)
    name = run("export", "sessions", "-c", config).stdout.splitlines()[-1].partition(",")[0]
    key = str(int(name.removeprefix("live-"), 16))
    assert any(key in fact for fact in contents(config)["policy_facts"])

    run(
        "store",
        "erase",
        visitor.cookies["wsdm_adapt"] if named_by == "cookie" else name,
        "-c",
        config,
    )
    assert key not in repr(contents(config))
    assert not any(
        name.encode() in path.read_bytes() for path in tmp_path.glob("adapt.db*") if path.is_file()
    )
    assert offered(config, "/a") == ["/b"]
    Browser(site).browse("/a", "/d")
    settle(site)
    assert Browser(site).get("/a").links == ["/b", "/d"]
    assert "no session" in run("store", "erase", name, "-c", config, exit_code=1).stderr


@pytest.mark.parametrize(("setting", "kept"), [("", 6), ("retention_days = 30", 1)])
def test_only_a_retention_time_deletes_old_sessions(tmp_path, worker, monkeypatch, setting, kept):
    monkeypatch.setattr(retention, "SESSIONS_PER_STEP", 2)
    config, clock = make_site(tmp_path, URLS, f"[store]\n{setting}", policy=POLICY), Clock()
    import_trails(config, [["/a", "/b"]] * 5, start=int(clock.now) - 31 * DAY)
    import_trails(config, [["/a", "/c"]], start=int(clock.now) - 29 * DAY)
    site = worker(config, clock=clock)
    settle(site, site)
    assert len(stored_trails(config)) == kept
    assert ("/b" in Browser(site).get("/a").links) == (kept == 6)
