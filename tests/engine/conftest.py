import pytest

from wsdm_adapt import WSGIMiddleware


def plain_pages(environ, start_response):
    title = environ["PATH_INFO"].strip("/") or "Home"
    start_response("200 OK", [("Content-Type", "text/html; charset=utf-8")])
    return [f"<!doctype html><title>{title}</title><main><p>About {title}</p></main>".encode()]


@pytest.fixture
def worker():
    """Starts a worker on a configuration, as often as it is called."""
    started = []

    def start(config, app=plain_pages, **options):
        started.append(WSGIMiddleware(app, config, **options))
        return started[-1]

    yield start
    for each in started:
        each.close()
