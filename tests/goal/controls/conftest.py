import pytest

from tests.support.controls import nature_site


@pytest.fixture
def site_kind():
    return nature_site


@pytest.fixture
def site(open_site):
    return open_site()
