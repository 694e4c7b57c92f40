"""Made-up files by which this process seems to be in the cgroup /pod/app."""

from wsdm_adapt import memory

MEGABYTE = 2**20
_NO_LIMIT_IN_V1 = 2**63 - 4096


class Container:
    MACHINE_MEGABYTES = 8000

    def __init__(self, folder, monkeypatch, version=2, mounted="/"):
        self.version, self.mount = version, folder / "groups"
        self.mount.mkdir()
        proc = folder / "proc"
        (proc / "self").mkdir(parents=True)
        monkeypatch.setattr(memory, "PROC", proc)
        (proc / "meminfo").write_text(f"MemAvailable:  {self.MACHINE_MEGABYTES * 1024} kB\n")
        (proc / "self/oom_score_adj").write_text("0")
        groups, kind = "0::/pod/app", "cgroup2 cgroup2 rw"
        if version == 1:
            groups, kind = "5:cpu:/other\n4:memory:/pod/app\n0::/", "cgroup cgroup rw,memory"
        (proc / "self/cgroup").write_text(groups + "\n")
        (proc / "self/mountinfo").write_text(
            "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
            f"40 21 0:36 {mounted} {self.mount} rw shared:9 - {kind}\n"
        )

    def set(self, limit, usage=0, cache=0, mapped=0, group="pod/app"):
        """Sizes are in megabytes."""
        usage, half, mapped = usage * MEGABYTE, cache * MEGABYTE // 2, mapped * MEGABYTE
        if self.version == 1:
            files = {
                "limit_in_bytes": limit * MEGABYTE if limit else _NO_LIMIT_IN_V1,
                "usage_in_bytes": usage,
                "stat": f"active_file 0\ntotal_active_file {half}\ntotal_inactive_file {half}\n"
                f"total_mapped_file {mapped}",
            }
        else:
            files = {
                "max": limit * MEGABYTE if limit else "max",
                "high": "max",
                "current": usage,
                "stat": f"active_file {half}\ninactive_file {half}\nfile_mapped {mapped}",
            }
        (self.mount / group).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            (self.mount / group / f"memory.{name}").write_text(f"{value}\n")
