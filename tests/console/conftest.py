import pytest

from tests.support.apps import WrappedSite
from tests.support.console import Owner, set_password
from tests.support.sites import import_trails


@pytest.fixture
def protocol():
    return "wsgi"


@pytest.fixture
def make_site(tmp_path, protocol):
    sites = []

    def make(toml="", *, sessions=(), **options):
        sites.append(site := WrappedSite(tmp_path / str(len(sites)), protocol, toml, **options))
        if sessions:
            import_trails(site.config, sessions)
            site.sync()
        return site

    yield make
    for site in sites:
        site.close()


@pytest.fixture
def owner_of():
    def sign_in(site):
        set_password(site.config)
        owner = Owner(site.app)
        assert owner.sign_in().status == 200
        return owner

    return sign_in
