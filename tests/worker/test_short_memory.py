"""Where memory is short, builds take in less and training waits. Here everything needs much."""

import os
import shutil

import pytest

from tests.support.containers import MEGABYTE, Container
from tests.support.recommenders import import_texts, prose
from tests.support.sites import eventually, make_site, run
from wsdm_adapt import Engine
from wsdm_adapt.archive import limits, source
from wsdm_adapt.worker.jobs import rebuild

URLS = ["/", "/a", "/b", "/c"]
OLD, NEW = [["/a", "/b"]] * 250, [["/a", "/c"]] * 50


@pytest.fixture
def container(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(source, "SMALL_ROWS", 0)
    monkeypatch.setattr(source, "START_ROWS", 0)
    monkeypatch.setattr(limits, "_BYTES_PER_VIEW", MEGABYTE)
    monkeypatch.setattr(limits, "_FEWEST_VIEWS", 2)
    return Container(tmp_path_factory.mktemp("container"), monkeypatch)


@pytest.fixture
def config(tmp_path, container):
    return make_site(tmp_path, URLS, '[policy]\nuse = "bayes"', sessions=OLD + NEW)


@pytest.fixture
def children(monkeypatch):
    """What each child would have been told to do."""
    started = []
    monkeypatch.setattr(rebuild, "LEAST_SECONDS_BETWEEN_CHILDREN", 0)
    monkeypatch.setattr(rebuild, "ChildProcess", started.append)
    return started


def rebuild_by_command(config):
    line = '{"url": "/", "text": "%s"}' % os.urandom(4).hex()  # noqa: UP031
    return run("import", "pages", "-", "-c", config, input=line).stderr


def sessions_and_best_link(config):
    with Engine.open(config) as engine:
        return engine.snapshot.history.count, engine.recommend(["/a"])[0].url


def test_a_build_takes_the_newest_sessions_that_fit_and_all_once_there_is_room(config, container):
    container.set(limit=512, usage=350)
    assert "only the newest 50 sessions" in rebuild_by_command(config)
    assert "only the newest 50 sessions" in run("train", "-c", config).stderr
    assert sessions_and_best_link(config) == (50, "/c")
    container.set(limit=2048, usage=350)
    run("train", "-c", config)
    assert sessions_and_best_link(config) == (300, "/b")


def test_a_build_reads_only_the_start_of_pages_that_do_not_fit(tmp_path, container, monkeypatch):
    def terms():
        with Engine.open(config) as engine:
            return set(engine.snapshot.corpus.terms)

    monkeypatch.setattr(limits, "_BYTES_PER_TEXT_BYTE", 100_000)
    config = make_site(tmp_path, URLS)
    container.set(limit=512, usage=100)
    import_texts(config, {url: f"whale {prose(url[1:], 400)} walrus" for url in URLS[1:]})
    assert terms() & {"whale", "walrus"} == {"whale"}
    container.set(limit=None)
    run("import", "sessions", "-", "-c", config, input="session,url,time\nx,/a,1700000000")
    assert terms() >= {"whale", "walrus"}


def test_each_build_that_runs_out_of_memory_makes_the_next_smaller_for_a_day(
    config, container, monkeypatch
):
    def fail(*_):
        raise MemoryError

    container.set(limit=700)
    counts = []
    for _ in range(3):
        rebuild_by_command(config)
        with Engine.open(config) as engine:
            counts.append(engine.snapshot.history.count)
        with monkeypatch.context() as patch:
            patch.setattr("wsdm_adapt.archive.archive.build_tables", fail)
            assert "the cache was not rebuilt" in rebuild_by_command(config)
    assert counts == [300, 200, 100]
    for path in config.parent.glob("adapt.db.cache/building-*"):
        os.utime(path, (0, 0))
    assert "Memory is short" not in rebuild_by_command(config)


def test_training_waits_for_room_and_the_owner_is_told(
    config, container, stepped, children, caplog
):
    container.set(limit=512, usage=300)
    site = stepped(config)
    site.run(5)
    assert not children
    assert "training is put off" in caplog.text
    assert "training is put off" in run("check", "-c", config).stdout
    container.set(limit=2048, usage=300)
    site.run(31)
    assert len(children) == 1


@pytest.mark.parametrize(("limit", "sessions"), [(512, 0), (4096, 300)])
def test_a_worker_with_no_cache_leaves_the_room_to_its_child(
    config, container, stepped, children, monkeypatch, limit, sessions
):
    monkeypatch.setattr(source, "START_ROWS", 1000)
    shutil.rmtree(config.parent / "adapt.db.cache")
    container.set(limit=limit, usage=100)
    site = stepped(config)
    site.run(5)
    assert site.engine.snapshot.history.count == sessions
    assert children


def test_no_child_starts_in_a_full_container(config, container, stepped, children, caplog):
    shutil.rmtree(config.parent / "adapt.db.cache")
    container.set(limit=512, usage=490)
    site = stepped(config)
    site.run(5)
    assert not children
    assert "too little memory is left" in caplog.text
    assert site.engine.snapshot.history.count == 0


@pytest.mark.skipif(not os.path.exists("/proc/self/oom_score_adj"), reason="Linux only")  # noqa: PTH110
def test_the_child_is_the_first_victim_and_its_death_is_remembered(config, stepped, monkeypatch):
    shutil.rmtree(cache := config.parent / "adapt.db.cache")
    (config.parent / "sitecustomize.py").write_text(
        "import os, pathlib\n"
        "def die(_):\n"
        "    score = pathlib.Path('/proc/self/oom_score_adj').read_text()\n"
        "    pathlib.Path(__file__).with_name('score').write_text(score)\n"
        "    os.kill(os.getpid(), 9)\n"
        "os.fsync = die"
    )
    monkeypatch.syspath_prepend(config.parent)
    budget, score, site = limits.MemoryBudget(cache), config.parent / "score", stepped(config)
    room = budget.room_for("building")
    eventually(lambda: site.run(1) or (score.exists() and score.read_text() == "1000\n"), 60)
    assert budget.room_for("building") == pytest.approx(0.7 * room)


def test_a_child_that_a_restart_stops_does_not_make_the_next_smaller(
    config, stepped, monkeypatch, caplog
):
    shutil.rmtree(cache := config.parent / "adapt.db.cache")
    (config.parent / "sitecustomize.py").write_text(
        "import os, signal\nos.fsync = lambda _: signal.raise_signal(signal.SIGTERM)"
    )
    monkeypatch.syspath_prepend(config.parent)
    budget, site = limits.MemoryBudget(cache), stepped(config)
    room = budget.room_for("building")
    eventually(lambda: site.run(1) or "Could not rebuild" in caplog.text, 60)
    assert budget.room_for("building") == room


def test_a_child_trains_in_the_cache_folder_since_tmp_may_be_memory(
    config, container, stepped, monkeypatch
):
    (config.parent / "sitecustomize.py").write_text(
        "import pathlib, tempfile\n"
        "def note(make=tempfile.TemporaryFile, **options):\n"
        "    pathlib.Path(__file__).with_name('folder').write_text(tempfile.gettempdir())\n"
        "    return make(**options)\n"
        "tempfile.TemporaryFile = note"
    )
    monkeypatch.syspath_prepend(config.parent)
    monkeypatch.setattr(rebuild, "LEAST_SECONDS_BETWEEN_CHILDREN", 0)
    container.set(limit=2048)
    folder, site = config.parent / "folder", stepped(config)
    eventually(lambda: site.run(1) or (folder.exists() and folder.read_text()), 60)
    assert folder.read_text() == str(config.parent.resolve() / "adapt.db.cache")
