import pytest

from tests.support.apps import WrappedSite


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
