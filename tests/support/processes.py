"""Looking at a server's processes, through Linux's /proc."""

from contextlib import suppress
from pathlib import Path


def _stat(pid):
    """The fields after the command's name: the state, the parent's id, and so on. None once it has gone."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return None


def running(pid):
    return (stat := _stat(pid)) is not None and stat[0] != "Z"


def children(parent):
    pids = [int(path.name) for path in Path("/proc").glob("[0-9]*")]
    return [pid for pid in pids if (stat := _stat(pid)) and stat[1] == str(parent) and stat[0] != "Z"]


def workers(parent):
    """Its children, without multiprocessing's own helper."""
    return [pid for pid in children(parent) if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def cpu_ticks(pid):
    return sum(map(int, (_stat(pid) or [])[11:13]))
