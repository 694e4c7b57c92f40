"""What Linux says of the memory that is left, and how a process can ease a shortage.

Elsewhere nothing is known, and nothing is done.
"""

import gc
import math
import mmap
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakSet

PROC = Path("/proc")
_FIRST_TO_BE_KILLED = "1000"

# Read-only files, whose pages count as this process's memory once they have been read.
mapped_files = WeakSet[mmap.mmap]()


class _GroupFiles(NamedTuple):
    """The names that one version of cgroups uses."""

    limits: tuple[str, ...]
    usage: str
    # In memory.stat: the page cache, and the part of it that processes have mapped.
    cache: tuple[str, ...]
    mapped: str


_BY_FILE_SYSTEM = {
    "cgroup2": _GroupFiles(
        ("memory.max", "memory.high"),
        "memory.current",
        ("active_file", "inactive_file"),
        "file_mapped",
    ),
    "cgroup": _GroupFiles(
        ("memory.limit_in_bytes",),
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
        "total_mapped_file",
    ),
}


def spare_memory() -> float:
    """Return the bytes that can still be taken, under the container's limits and the machine's."""
    spare = math.inf
    with suppress(OSError, ValueError, KeyError):
        spare = 1024 * _numbers_in(PROC / "meminfo")["MemAvailable:"]
    with suppress(OSError, ValueError):
        for group, files in _own_groups():
            # A group has these files only if its parent has given it the memory controller.
            with suppress(OSError, ValueError):
                spare = min(spare, _spare_in(group, files))
    return max(spare, 0)


def _own_groups() -> Iterator[tuple[Path, _GroupFiles]]:
    """Yield the folder of this process's memory cgroup, and of each above it that can be seen."""
    paths = {}
    for line in (PROC / "self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in (PROC / "self/mountinfo").read_text(errors="replace").splitlines():
        root, mount_point = line.split(" ")[3:5]
        kind, *_, options = line.partition(" - ")[2].split(" ")
        if kind in paths and (kind == "cgroup2" or "memory" in options.split(",")):
            # A container's own group may be all that is mounted, under the host's name for it.
            below = paths[kind].relative_to(root) if paths[kind].is_relative_to(root) else Path()
            for group in below, *below.parents:
                yield mount_point / group, _BY_FILE_SYSTEM[kind]


def _spare_in(group: Path, files: _GroupFiles) -> float:
    texts = [(group / name).read_text().strip() for name in files.limits]
    limit = min((int(text) for text in texts if text != "max"), default=math.inf)
    stat = _numbers_in(group / "memory.stat")
    # The kernel drops cached files to make room. Mapped ones are in use, and would be read again.
    droppable = sum(stat.get(name, 0) for name in files.cache) - stat.get(files.mapped, 0)
    return limit - int((group / files.usage).read_text()) + max(droppable, 0)


def _numbers_in(path: Path) -> dict[str, int]:
    return {name: int(number) for name, number, *_ in map(str.split, path.read_text().splitlines())}


def be_killed_first() -> None:
    """Have the kernel choose this process, or one that it starts, when memory runs out."""
    _set_kill_score(_FIRST_TO_BE_KILLED)


@contextmanager
def killed_first() -> Iterator[None]:
    """Do as `be_killed_first` does, for the enclosed work only."""
    before = _set_kill_score(_FIRST_TO_BE_KILLED)
    try:
        yield
    finally:
        _set_kill_score(before)


def _set_kill_score(score: str) -> str:
    """Set the score, if the system has one and allows it, and return the one before."""
    path, before = PROC / "self/oom_score_adj", "0"
    with suppress(OSError):
        before = path.read_text()
        path.write_text(score)
    return before


def return_freed_memory() -> None:
    """Hand all free pages back to the system, as Python and glibc seldom do by themselves.

    Those of `mapped_files` go too. What is read again comes back by itself.
    """
    import ctypes

    for mapped in list(mapped_files):
        mapped.madvise(mmap.MADV_DONTNEED)
    # Each name in this cache, like each object on a free list, can keep a megabyte from going.
    getattr(sys, "_clear_internal_caches" if sys.version_info >= (3, 13) else "_clear_type_cache")()
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
