import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.containers import Container
from wsdm_adapt.errors import AdaptError
from wsdm_adapt.parallel import FEWEST_ITEMS, forks_allowed, parallel_map


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    with forks_allowed():
        yield


def test_results_come_in_order_from_other_processes():
    squares, pids = zip(*parallel_map(lambda n: (n * n, os.getpid()), range(500)), strict=True)
    assert list(squares) == [n * n for n in range(500)]
    assert os.getpid() not in pids


def test_a_few_items_start_no_process():
    assert set(parallel_map(lambda n: os.getpid(), range(FEWEST_ITEMS - 1))) == {os.getpid()}


def test_a_container_with_little_memory_left_starts_no_process(tmp_path, monkeypatch):
    Container(tmp_path, monkeypatch).set(limit=512, usage=350)
    with forks_allowed():
        assert set(parallel_map(lambda n: os.getpid(), range(500))) == {os.getpid()}


def test_another_thread_starts_no_process():
    with ThreadPoolExecutor() as pool:
        pids = pool.submit(set, parallel_map(lambda n: os.getpid(), range(500))).result()
    assert pids == {os.getpid()}


def test_items_are_taken_only_a_little_ahead():
    items = iter(range(10_000))
    results = parallel_map(abs, items)
    next(results)
    results.close()
    assert next(items) < 1_000


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda n: 1 / (n - 20), range(50)))


def test_a_killed_child_is_a_plain_error():
    parent = os.getpid()
    with pytest.raises(AdaptError, match="was killed"):
        list(parallel_map(lambda n: os.getpid() == parent or os._exit(9), range(50)))


def test_children_end_with_a_killed_parent():
    program = (
        "import os; from wsdm_adapt.parallel import forks_allowed, parallel_map\n"
        "os.sched_getaffinity = lambda pid: {0, 1}\n"
        "with forks_allowed():\n"
        "    for _ in parallel_map(abs, range(50)): os.kill(os.getpid(), 9)"
    )
    # The children hold the pipe too, so it ends only once they have.
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert done.returncode == -signal.SIGKILL
