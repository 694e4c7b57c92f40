import threading
from itertools import pairwise

import pytest

from tests.support.sites import Clock, eventually
from tests.support.workers import warnings
from wsdm_adapt.engine.notices import ProblemLog
from wsdm_adapt.errors import StoreError
from wsdm_adapt.worker.pacing import SteadyClock, TokenBucket
from wsdm_adapt.worker.scheduler import Job, Scheduler

YEAR = 365 * 86_400


def times_of_runs(seconds, work=lambda: None, **options):
    clock, times = Clock(0), []
    scheduler = Scheduler(ProblemLog(), clock, threads=False)
    scheduler.add(Job("a test", lambda context: (times.append(clock.now), work()), **options))
    for tenth in range(seconds * 10):
        clock.now = tenth / 10
        scheduler.run_due()
    return times


@pytest.fixture
def scheduler():
    scheduler = Scheduler(ProblemLog())
    yield scheduler
    scheduler.stop()


def test_a_job_runs_at_the_start_and_then_each_period():
    assert times_of_runs(7, period=2) == [0, 2, 4, 6]
    assert times_of_runs(7) == [0]


@pytest.mark.parametrize(("error", "longest", "told"), [(StoreError, 3, 0), (KeyError, 60, 1)])
def test_a_failing_job_backs_off_and_is_reported_once(caplog, error, longest, told):
    def fail():
        raise error("no")

    times = times_of_runs(300, fail, period=0.1)
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert gaps[:3] == pytest.approx([0.1, 0.3, 0.7], abs=0.11)
    assert gaps[-1] == pytest.approx(longest, abs=0.11)
    assert len(warnings(caplog)) == told


def test_a_job_that_hangs_or_raises_delays_no_other(scheduler):
    release, runs = threading.Event(), []
    scheduler.add(Job("hanging", lambda context: release.wait()))
    scheduler.add(Job("raising", lambda context: 1 / 0, period=0.001))
    woken = scheduler.add(Job("counting", runs.append))
    scheduler.start()
    for count in 1, 2, 3:
        eventually(lambda count=count: len(runs) == count)
        scheduler.wake(woken)
    release.set()


def test_a_job_that_outlasts_the_stop_gets_no_twin_at_the_next_start(scheduler):
    release, threads, cancelled = threading.Event(), [], []

    def hang(context):
        threads.append(threading.get_ident())
        release.wait()
        cancelled.append(context.is_cancelled)

    scheduler.add(Job("hanging", hang, period=0.001))
    scheduler.start()
    eventually(lambda: threads)
    scheduler.stop()
    scheduler.wait_for_runs(0.01)
    scheduler.start()
    release.set()
    eventually(lambda: len(cancelled) > 20)
    assert len(set(threads)) == 1
    assert cancelled[:2] == [True, False]


def test_nobody_waits_for_a_run_that_has_detached(scheduler):
    release, ended = threading.Event(), []

    def detach(context):
        context.is_detached = True
        ended.append(release.wait(60))

    job = scheduler.add(Job("slow", detach, is_slow=True))
    scheduler.start()
    scheduler.run_now(job)
    assert ended == []
    release.set()


def test_a_jump_of_the_wall_clock_counts_only_once_it_has_lasted():
    wall, monotonic = Clock(1000), Clock(0)
    clock = SteadyClock(wall, monotonic)

    def after(seconds, jump=0):
        wall.advance(seconds + jump)
        monotonic.advance(seconds)
        return clock()

    assert [after(1, YEAR), after(5), after(1, -YEAR)] == [1001, 1006, 1007]
    assert [after(100, YEAR), after(9), after(1)] == [1107, 1116, 1117 + YEAR]


def test_a_token_bucket_allows_a_burst_and_then_a_trickle():
    bucket = TokenBucket(clock := Clock(0), size=3, seconds=5)
    assert [bucket.take() for _ in range(4)] == [True, True, True, False]
    clock.advance(5)
    assert [bucket.take() for _ in range(2)] == [True, False]
    clock.advance(1000)
    assert sum(bucket.take() for _ in range(10)) == 3
