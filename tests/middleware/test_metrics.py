import shutil

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.clients import Browser
from tests.support.sites import make_site, run
from wsdm_adapt import AdaptError

TOKEN = "0123456789abcdef"
METRICS = f'[metrics]\ntoken = "{TOKEN}"'
URLS = ["/", "/a", "/b"]


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, URLS, METRICS)


def scrape(app):
    reply = Browser(app).get("/_adapt/metrics", {"authorization": f"Bearer {TOKEN}"})
    assert reply.header("cache-control") == "private, no-store"
    return {
        ":".join([sample.name.removeprefix("wsdm_adapt_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(reply.text)
        for sample in family.samples
    }


def counters(samples):
    return {name: n for name, n in samples.items() if "_total" in name or "seconds" in name}


def visit(app):
    Browser(app).browse(*URLS)
    app.engine.sync()


def test_only_the_token_opens_it(open_site):
    site = open_site(METRICS)
    for sent in None, "Bearer", f"Bearer {TOKEN}0", "Bearer \xe9", "Basic YTpi":
        reply = site.browser().get("/_adapt/metrics", {"authorization": sent})
        assert (reply.status, reply.header("www-authenticate")) == (401, "Bearer realm=metrics")
        assert "wsdm_adapt" not in reply.text

    assert scrape(site.app)["pages"] == 5


def test_a_weak_token_is_refused_and_not_repeated(tmp_path, worker):
    with pytest.raises(AdaptError, match=r"\[metrics\] token: must be 16 or more") as error:
        worker(make_site(tmp_path, URLS, '[metrics]\ntoken = "hunter2"'))
    assert "hunter2" not in str(error.value)


def test_every_worker_on_every_host_tells_the_whole_sites_totals(config, worker, either_store):
    elsewhere = config.with_name("other.toml")
    elsewhere.write_text(f'{config.read_text()}\n[store]\ncache = "other.cache"')
    workers = worker(config), worker(config), worker(elsewhere)
    for each in workers:
        visit(each)
        scrape(each)
    Browser(workers[0], {"dnt": "1"}).browse("/", "/a")
    workers[0].close()
    first, *others = map(counters, map(scrape, workers))

    assert others == [first, first]
    assert first["responses_total:first-view"] == 3
    assert first["responses_total:failure"] == 0
    assert (first["session_views_total"], first["anonymous_views_total"]) == (9, 2)
    assert first["added_seconds_count"] == first["added_seconds_bucket:+Inf"] == 11
    assert 0 < first["added_seconds_sum"] < 60


def test_counters_stand_still_while_the_store_is_away(tmp_path, worker):
    (tmp_path / "disk").mkdir()
    config = make_site(tmp_path, URLS, f'{METRICS}\n[store]\nurl = "disk/a.db"\ncache = "cache"')
    visit(first := worker(config))
    before = scrape(first)
    first.close()
    (tmp_path / "disk").rename(tmp_path / "unmounted")
    (tmp_path / "disk").touch()
    newcomer = worker(config)
    during = scrape(newcomer)
    newcomer.close()

    assert (before["store_up"], during["store_up"]) == (1, 0)
    assert counters(during) == counters(before) != {}

    (tmp_path / "disk").unlink()
    (tmp_path / "unmounted").rename(tmp_path / "disk")
    visit(last := worker(config))
    assert scrape(last)["session_views_total"] == 6


def test_a_host_that_never_read_the_store_invents_no_zeros(tmp_path, worker):
    (tmp_path / "disk").touch()
    samples = scrape(worker(make_site(tmp_path, URLS, f'{METRICS}\n[store]\nurl = "disk/a.db"')))

    assert (samples["store_up"], counters(samples)) == (0, {})


def test_restoring_a_backup_neither_lowers_nor_raises_a_counter(config, worker):
    backup = config.with_name("backup.db")
    visit(app := worker(config))
    run("store", "backup", backup, "-c", config)
    visit(app)
    before = counters(scrape(app))
    app.close()
    run("store", "restore", backup, "--replace", "-c", config)

    app = worker(config)
    assert counters(scrape(app)) == before
    visit(app)
    assert scrape(app)["session_views_total"] == before["session_views_total"] + 3


def test_the_store_answers_alone_if_the_cache_folder_cannot_be_used(config, worker, caplog):
    visit(app := worker(config))
    shutil.rmtree(folder := config.with_name("adapt.db.cache"), ignore_errors=True)
    folder.touch()

    assert scrape(app)["session_views_total"] == 3
    assert "Metrics now need the store" in caplog.text
