import pytest

from tests.support.controls import nature_site


@pytest.fixture(scope="module", params=["wsgi", "asgi"])
def protocol(request):
    return request.param


@pytest.fixture
def open_site(tmp_path, protocol):
    sites = []

    def open_site(*toml, **options):
        sites.append(nature_site(tmp_path / str(len(sites)), protocol, *toml, **options))
        return sites[-1]

    yield open_site
    for site in sites:
        site.close()


@pytest.fixture
def site(open_site):
    return open_site()
