"""What hooks leave on disk: what each session has been told, and how each hook's last run went.

None of it holds a session's text. Hooks run side by side, so a claim is a file that only one of them can make.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from brain_sync.folders import state_dir

Listing = Literal["private-folders", "originals", "cited"]

_SAME_START = 10  # seconds
_SESSION_LIFE = 30 * 24 * 3600  # seconds without a new mark
_REST = 60  # seconds
_LATE_BEFORE_REST = 2  # one late answer may only be a laptop waking up


class Marks:
    """What has happened in one session, as a set of keys and a few lists."""

    def __init__(self, session: str) -> None:
        self._folder = _sessions() / _file_name(session)

    def __contains__(self, key: str) -> bool:
        return self._path(key).exists()

    def claim(self, key: str) -> bool:
        """Add a key. False if it was there."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._path(key).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def release(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def add(self, listing: Listing, value: str) -> bool:
        """Put a value on a list, for `listed` to give back. False if it was there."""
        if not self.claim(f"{listing} {value}"):
            return False
        with (self._folder / listing).open("ab") as file:
            file.write(os.fsencode(value) + b"\0")
        return True

    def listed(self, listing: Listing) -> list[str]:
        try:
            values = (self._folder / listing).read_bytes()
        except FileNotFoundError:
            return []
        return [os.fsdecode(value) for value in values.split(b"\0") if value]

    def _path(self, key: str) -> Path:
        return self._folder / _file_name(key)


def claim_start(session: str, via: str) -> bool:
    """Whether this hook should brief the session: not if another one just has.

    Cursor also runs Claude Code's hooks, and Claude Code may have both the plugin's and `setup`'s.
    """
    folder = state_dir() / "briefed"
    marker = folder / _file_name(session)
    with suppress(OSError):  # with nowhere to write, two briefings are better than none
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in _older_than(_SAME_START, folder):
            old.unlink(missing_ok=True)
        for old in _older_than(_SESSION_LIFE, _sessions()):
            _remove(old)
        try:
            with marker.open("x", encoding="utf-8") as file:
                file.write(via)
        except FileExistsError:
            return marker.read_text(encoding="utf-8") == via
    return True


class LastRun(NamedTuple):
    at: int  # milliseconds
    problem: str  # empty if it worked


def note_run(via: str, moment: str, problem: str) -> None:
    """Keep how a hook's run went, for `doctor`."""
    _runs(via).mkdir(mode=0o700, parents=True, exist_ok=True)
    (_runs(via) / moment).write_text(problem, encoding="utf-8", errors="replace")


def last_runs(via: str) -> dict[str, LastRun]:
    """By moment: start, prompt, failure or file."""
    return {
        path.name: LastRun(int(path.stat().st_mtime * 1000), path.read_text("utf-8", "replace"))
        for path in _runs(via).glob("*")
    }


def forget_runs(via: str) -> None:
    """What an agent did with its old wiring says nothing of the new."""
    _remove(_runs(via))


def note_pace(*, was_late: bool) -> None:
    """Count the requests in a row that passed their deadline."""
    if not was_late:
        _lateness().unlink(missing_ok=True)
        return
    with _lateness().open("ab") as tally:
        tally.write(b".")


def is_resting() -> bool:
    """Whether hints are held off for a while, as a server that hangs would delay every one of them."""
    try:
        tally = _lateness().stat()
    except FileNotFoundError:
        return False
    return tally.st_size >= _LATE_BEFORE_REST and time.time() - tally.st_mtime < _REST


def _older_than(seconds: float, folder: Path) -> list[Path]:
    old = []
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):  # another hook is sweeping too
            if time.time() - path.stat().st_mtime > seconds:
                old.append(path)
    return old


def _remove(folder: Path) -> None:
    import shutil  # the quick path does without it

    shutil.rmtree(folder, ignore_errors=True)


def _file_name(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _sessions() -> Path:
    return state_dir() / "hooks" / "sessions"


def _runs(via: str) -> Path:
    return state_dir() / "hooks" / "runs" / _file_name(via)


def _lateness() -> Path:
    return state_dir() / "hooks" / "late"
