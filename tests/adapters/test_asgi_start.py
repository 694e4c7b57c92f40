"""A mistake in the configuration, where Starlette builds the middleware late."""

import asyncio

import pytest
import uvicorn
from fastapi import FastAPI
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from uvicorn.lifespan.on import LifespanOn

from tests.support.clients import Browser
from tests.support.sites import make_site
from wsdm_adapt import AdaptError
from wsdm_adapt_asgi import ASGIMiddleware

MISTAKE = "[block] has no key 'lnks'"


@pytest.fixture
def config(tmp_path):
    return make_site(tmp_path, ["/"], "[block]\nlnks = 3")


@pytest.fixture(params=[Starlette, FastAPI])
def app(request, config):
    app = request.param()
    app.add_route("/", lambda request: PlainTextResponse("The site"))
    app.add_middleware(ASGIMiddleware, config=config)
    return app


def test_uvicorn_refuses_to_start_and_names_the_mistake(app, caplog):
    async def start():
        lifespan = LifespanOn(uvicorn.Config(app, log_config=None))
        await lifespan.startup()
        return lifespan.should_exit

    assert asyncio.run(start())
    assert MISTAKE in caplog.text
    assert "Traceback" not in caplog.text


def test_without_a_lifespan_the_site_runs_and_the_mistake_is_logged_once(app, caplog):
    assert [Browser(app).get("/").text for _ in range(2)] == ["The site"] * 2
    assert caplog.text.count(MISTAKE) == 1


def test_wrapping_directly_raises_at_once_even_within_the_servers_loop(config):
    async def load_site():
        ASGIMiddleware(Starlette(), config)

    with pytest.raises(AdaptError, match="lnks"):
        asyncio.run(load_site())
