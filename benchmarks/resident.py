"""How much memory a program and its children hold. Linux only."""

import re
import threading
from pathlib import Path
from typing import NamedTuple


class Held(NamedTuple):
    """In MiB."""

    total: int  # with mapped files, and with a page that the processes share counted once
    anonymous: int  # what the system cannot take back by dropping pages of files
    resident: int  # as `ps` would add it up, so each process counts the libraries again

    def __str__(self):
        return f"{self.total} MiB, of which {self.anonymous} are not files; resident sizes add up to {self.resident}"


def held_by(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    maps = "".join(Path(f"/proc/{one}/smaps_rollup").read_text() for one in (pid, *children))
    sizes = (re.findall(rf"^{name}:\s+(\d+)", maps, re.MULTILINE) for name in ("Pss", "Anonymous", "Rss"))
    return Held(*(sum(map(int, kibibytes)) >> 10 for kibibytes in sizes))


class Peak(threading.Thread):
    """The most of each that is held at once, from now until `stop`."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self._pid, self._done, self._peak = pid, threading.Event(), Held(0, 0, 0)
        self.start()

    def run(self):
        while not self._done.wait(0.5):
            self._peak = Held(*map(max, self._peak, held_by(self._pid)))

    def stop(self):
        self._done.set()
        self.join()
        return self._peak
