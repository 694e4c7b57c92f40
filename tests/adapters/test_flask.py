import pytest
from flask import Flask, render_template_string

from tests.support.apps import UNSEEN, URLS, page
from tests.support.clients import Browser
from tests.support.sites import make_site
from wsdm_adapt import AdaptError
from wsdm_adapt_flask import Adapt, adaptation


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, URLS, policy=UNSEEN)


@pytest.fixture
def app():
    app = Flask(__name__)
    yield app
    app.extensions["wsdm_adapt"].close()


@pytest.mark.parametrize(
    "set_up",
    [
        Adapt,
        lambda app, config: Adapt().init_app(app, config),
        lambda app, config: Adapt(config=config).init_app(app),
        lambda app, config: app.config.update(WSDM_ADAPT_CONFIG=config) or Adapt(app),
    ],
)
def test_the_first_request_is_adapted(app, config, set_up):
    set_up(app, config)
    app.get("/<name>")(lambda name: page())
    browser = Browser(app)
    assert browser.get("/a").links == ["/", "/b", "/c", "/d"]
    assert browser.click("/b").links == ["/", "/c", "/d"]


def test_views_and_templates_read_the_model_and_the_links(app, config):
    template = "<html>{{ here }}:{% for link in wsdm_adapt.links %} {{ link.url }}{% endfor %}"
    app.get("/<name>")(lambda name: render_template_string(template, here=adaptation.page.url))
    Adapt(app, config)
    assert Browser(app).browse("/a", "/b").text == "<html>/b: / /c /d"


def test_templates_render_outside_a_request_too(app, config):
    Adapt(app, config)
    template = "{% if wsdm_adapt %}adapted{% else %}plain{% endif %}"
    with app.app_context():
        assert render_template_string(template) == "plain"
    with app.test_request_context("/a"):
        assert render_template_string(template) == "plain"


def test_setting_it_up_twice_is_refused(app, config):
    Adapt(app, config)
    with pytest.raises(AdaptError, match="already set up"):
        Adapt(app, config)
