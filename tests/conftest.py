import gc
import math
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")
# As the command line does. Looking for cycles took a fifth of the time to collect the tests.
gc.set_threshold(50_000)

NO_DATA = "the public data sets are absent: set WSDM_ADAPT_DATA to their folder"


def _fail_if_skipped(report):
    """In CI, which `make test` also is, only the public data sets may be missing."""
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason != NO_DATA:
            report.outcome = "failed"
            report.longrepr = f"{reason}. To skip such tests, run `make test CI=false`."
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.fixture(scope="module", autouse=True)
def collector_skips_older_objects():
    """Every rebuild collects garbage, and would go through all that pytest has ever loaded."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def pages_are_read_only_by_sync():
    """Keeps the background of this process's workers from racing with a test for its app."""
    from wsdm_adapt.worker.jobs import pages

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pages, "START_DELAY_SECONDS", math.inf)
        yield


@pytest.fixture(scope="session", autouse=True)
def sites_share_their_first_tables():
    from tests.support.reuse import reuse_results

    with pytest.MonkeyPatch.context() as patch:
        reuse_results(patch)
        yield


@pytest.fixture
def background_reading(monkeypatch):
    """Lets workers read pages by themselves, as they do on a real site."""
    monkeypatch.setattr("wsdm_adapt.worker.jobs.pages.START_DELAY_SECONDS", 0)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which is not part of the project."""
    beside_checkout = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("WSDM_ADAPT_DATA", beside_checkout))
    if not folder.is_dir():
        pytest.skip(NO_DATA)
    return folder


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def either_store(request, monkeypatch):
    """Runs a test on each kind of store. Every configuration that it loads gets the same one."""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("WSDM_ADAPT_STORE_URL", url)
    return request.param


@pytest.fixture(scope="module", params=["wsgi", "asgi"])
def protocol(request):
    return request.param


@pytest.fixture
def site_kind():
    """What `open_site` calls. A folder of tests may override it."""
    from tests.support.apps import WrappedSite

    return WrappedSite


@pytest.fixture
def open_site(tmp_path, protocol, site_kind):
    """Opens wrapped sites, each with a store of its own, and closes them after the test."""
    sites = []

    def open_site(*toml, **options):
        sites.append(site_kind(tmp_path / str(len(sites)), protocol, *toml, **options))
        return sites[-1]

    yield open_site
    for site in sites:
        site.close()


def plain_pages(environ, start_response):
    title = environ["PATH_INFO"].strip("/") or "Home"
    start_response("200 OK", [("Content-Type", "text/html; charset=utf-8")])
    return [f"<!doctype html><title>{title}</title><main><p>About {title}</p></main>".encode()]


@pytest.fixture
def worker():
    """Starts a worker on a configuration, as often as it is called."""
    from wsdm_adapt import WSGIMiddleware

    started = []

    def start(config, app=plain_pages, **options):
        started.append(WSGIMiddleware(app, config, **options))
        return started[-1]

    yield start
    for each in started:
        each.close()
