import tempfile

import pytest

from tests.support.workers import ScriptedApp, SteppedWorker


@pytest.fixture
def stepped(tmp_path, monkeypatch):
    """Starts a worker without threads on a configuration, as often as it is called."""
    # A worker that stops while the store's folder is away spools to the temporary folder.
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    started = []

    def start(config, fetch_from_app=None, get_page=None):
        app = ScriptedApp(fetch_from_app, get_page) if fetch_from_app or get_page else None
        started.append(SteppedWorker(config, app))
        return started[-1]

    yield start
    for each in started:
        each.engine.close()
        each.engine.worker.store.close()
