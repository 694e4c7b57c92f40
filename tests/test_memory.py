"""Reading the container's memory limit, from made-up files of both versions of cgroups."""

import math

import pytest

from tests.support.containers import MEGABYTE, Container
from wsdm_adapt import memory


@pytest.fixture(params=[1, 2])
def container(request, tmp_path, monkeypatch):
    return Container(tmp_path, monkeypatch, version=request.param)


def spare():
    return memory.spare_memory() / MEGABYTE


def test_cached_files_count_as_spare_unless_they_are_mapped(container):
    container.set(limit=512, usage=500, cache=300, mapped=40)
    assert spare() == 272


def test_the_tightest_of_nested_groups_counts(container):
    container.set(limit=512, usage=100)
    container.set(limit=1024, usage=1000, group="pod")
    assert spare() == 24
    container.set(limit=None, usage=1000, group="pod")
    assert spare() == 412


def test_without_a_limit_the_machines_memory_counts(container):
    container.set(limit=None, usage=100)
    assert spare() == Container.MACHINE_MEGABYTES


def test_a_group_over_its_limit_has_nothing_to_spare(container):
    container.set(limit=100, usage=120)
    assert spare() == 0


@pytest.mark.parametrize("version", [1, 2])
def test_a_container_may_see_only_its_own_group(tmp_path, monkeypatch, version):
    container = Container(tmp_path, monkeypatch, version, mounted="/pod/app")
    container.set(limit=256, usage=56, group="")
    assert spare() == 200


def test_a_soft_limit_counts_too(tmp_path, monkeypatch):
    container = Container(tmp_path, monkeypatch, version=2)
    container.set(limit=512, usage=100)
    (container.mount / "pod/app/memory.high").write_text(f"{300 * MEGABYTE}\n")
    assert spare() == 200


@pytest.mark.parametrize("name", ["self/cgroup", "self/mountinfo", "../groups/pod/app/memory.stat"])
def test_a_file_that_cannot_be_understood_sets_no_limit(container, name):
    container.set(limit=512, usage=100)
    (memory.PROC / name).write_text("what?\n")
    assert spare() == Container.MACHINE_MEGABYTES


def test_another_system_has_no_limit_and_no_score(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "PROC", tmp_path / "missing")
    with memory.killed_first():
        assert memory.spare_memory() == math.inf


def test_a_process_is_the_first_victim_only_while_it_works(container):
    score = memory.PROC / "self/oom_score_adj"
    score.write_text("-500")
    with memory.killed_first():
        assert score.read_text() == "1000"
    assert score.read_text() == "-500"
