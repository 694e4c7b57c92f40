"""Short fault runs: 8 simulated visitors click across 3 workers while something breaks."""

import pytest

from bench import faults

# Leaves the processor to the other tests.
PAUSE_SECONDS = 0.08


def run(fault, folder, pause=PAUSE_SECONDS):
    """Fails unless requests are answered during the fault and recording resumes after it."""
    outcome = faults.run(fault, folder, seconds=0, pause=pause)
    assert not outcome.traffic.offered_again
    assert not outcome.traffic.without_block
    return outcome


def test_every_trail_is_stored_whole_and_in_order(tmp_path):
    outcome = run(faults.no_fault, tmp_path, pause=0)

    assert not outcome.traffic.failures
    assert sorted(outcome.stored) == sorted(outcome.traffic.trails)
    assert not outcome.notices


def test_a_killed_worker_takes_only_its_own_request_with_it(tmp_path):
    outcome = run(faults.killed_worker, tmp_path)

    assert len(outcome.traffic.failures) <= 1
    assert not outcome.notices
    # A trail may lack the views that the worker had queued, but keeps its order.
    for stored in outcome.stored:
        assert any(
            stored == [url for url in sent if url in stored] for sent in outcome.traffic.trails
        )


@pytest.mark.parametrize("fault", [faults.locked_store, faults.full_disk])
def test_views_wait_for_a_store_that_cannot_be_written(tmp_path, fault):
    outcome = run(fault, tmp_path)

    assert not outcome.traffic.failures
    assert sorted(outcome.stored) == sorted(outcome.traffic.trails)
    (notice,) = outcome.notices
    assert "adapt.db" in notice


@pytest.mark.parametrize(
    ("fault", "cause", "files_kept"),
    [(faults.corrupt_store, "is damaged", 1), (faults.deleted_store, "is missing", 0)],
)
def test_a_lost_store_is_replaced(tmp_path, fault, cause, files_kept):
    outcome = run(fault, tmp_path)

    assert not outcome.traffic.failures
    assert len(list(tmp_path.glob("adapt.db.damaged-*[0-9]"))) == files_kept
    (notice,) = outcome.notices
    assert cause in notice
