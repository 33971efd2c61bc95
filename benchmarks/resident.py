"""How much memory and CPU time a program and its children take. Linux only."""

import os
import re
import resource
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Held(NamedTuple):
    """In MiB."""

    total: int  # with mapped files, and with a page that the processes share counted once
    anonymous: int  # what the system cannot take back by dropping pages of files

    def __str__(self):
        return f"{self.anonymous} MiB not backed by files, {self.total} MiB with mapped files"


def family_of(pid):
    """The process and its children, whichever of its threads started them."""
    family = [pid]
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):  # the thread has just ended
            family += map(int, (thread / "children").read_text().split())
    return family


def held_by(pid):
    maps = "".join(Path(f"/proc/{member}/smaps_rollup").read_text() for member in family_of(pid))
    sizes = (re.findall(rf"^{name}:\s+(\d+)", maps, re.MULTILINE) for name in ("Pss", "Anonymous"))
    return Held(*(sum(map(int, kibibytes)) >> 10 for kibibytes in sizes))


def cpu_seconds_of(pid):
    ticks = 0
    for member in family_of(pid):
        user, system = Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()[11:13]
        ticks += int(user) + int(system)
    return ticks / os.sysconf("SC_CLK_TCK")


def cpu_seconds_of_ended_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Peak(threading.Thread):
    """The most of each that is held at once, from now until `stop`."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self._pid = pid
        self._done = threading.Event()
        self._peak = held_by(pid)
        self.start()

    def run(self):
        while not self._done.wait(0.5):
            self._peak = Held(*map(max, self._peak, held_by(self._pid)))

    def stop(self):
        self._done.set()
        self.join()
        return self._peak
