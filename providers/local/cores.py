"""How many cores the engine may use. More threads than that would slow it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# The files that hold a quota and its period: one under cgroup v2, and two under v1.
_QUOTA_FILES = (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])


def available_cores(root: Path = Path("/")) -> int:
    """The cores that this process may use, within its container's share."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    for folder in _cgroups(root):
        for names in _QUOTA_FILES:
            with suppress(OSError, ValueError):  # There is no such file, or the quota is "max".
                text = " ".join((folder / name).read_text() for name in names)
                quota, period = map(int, text.split())
                if quota > 0:
                    cores = min(cores, quota // period)
    return max(1, cores)


def _cgroups(root: Path) -> Iterator[Path]:
    """This process's groups and all those above them, since each can set a limit."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            for path in (group, *group.parents):
                yield root / "sys/fs/cgroup" / controllers / path
