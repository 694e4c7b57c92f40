import pytest

from tests.support.apps import WrappedSite


@pytest.fixture(scope="module", params=["wsgi", "asgi"])
def protocol(request):
    return request.param


@pytest.fixture
def open_site(tmp_path, protocol):
    """Opens sites with an empty store."""
    sites = []

    def open_site(toml="", **options):
        sites.append(WrappedSite(tmp_path / str(len(sites)), protocol, toml, **options))
        return sites[-1]

    yield open_site
    for site in sites:
        site.close()


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture(scope="module")
def long_lived_site(tmp_path_factory, protocol):
    site = WrappedSite(tmp_path_factory.mktemp("site"), protocol)
    yield site
    site.close()


@pytest.fixture
def used_site(long_lived_site):
    """Shared, and so quicker, for tests that look at responses and not at the store."""
    long_lived_site.answers.clear()
    return long_lived_site
