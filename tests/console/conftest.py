import pytest
from werkzeug.security import generate_password_hash

from tests.support.console import PASSWORD, Owner
from tests.support.sites import import_trails
from wsdm_adapt.store import console_access, open_store


@pytest.fixture
def protocol():
    return "wsgi"


@pytest.fixture
def make_site(open_site):
    def make(toml="", *, sessions=(), read_pages=False, **options):
        site = open_site(f"read_pages = {str(read_pages).lower()}\n{toml}", **options)
        if sessions:
            import_trails(site.config, sessions)
            site.sync()
        return site

    return make


@pytest.fixture
def owner_of():
    def sign_in(site):
        # A quick hash, where the command's takes a tenth of a second to make and to check.
        with open_store(site.app.engine.config) as db:
            console_access.set_password_hash(
                db, generate_password_hash(PASSWORD, "pbkdf2:sha256:1")
            )
        owner = Owner(site.app)
        assert owner.sign_in().status == 200
        return owner

    return sign_in
