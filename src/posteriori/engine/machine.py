"""How much memory this machine can still give."""

from pathlib import Path

# A container's limit, its use, and the part of that use which is cache that can be dropped.
_CGROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def available_memory(root: Path = Path("/")) -> int:
    """The bytes that this process can still take, within the limits of its container and shell."""
    import psutil

    room = [psutil.virtual_memory().available, *_container_room(root)]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        if limit != psutil.RLIM_INFINITY:
            room.append(limit - process.memory_info().vms)
    return max(min(room), 0)


def _container_room(root: Path) -> list[int]:
    """What is left in this process's control group and in each above it, in versions 2 and 1."""
    membership = root / "proc/self/cgroup"
    lines = membership.read_text().splitlines() if membership.exists() else []
    groups = {line.split(":", 2)[1]: Path(line.split(":", 2)[2].lstrip("/")) for line in lines}
    room = []
    for controller, limit_file, use_file, droppable in _CGROUP_FILES:
        group = groups.get(controller, Path())
        for level in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controller / level
            try:
                limit, use = [int((folder / name).read_text()) for name in (limit_file, use_file)]
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # no such group, or its limit is "max"
                continue
            room.append(limit - use + int(counts.get(droppable, 0)))
    return room
