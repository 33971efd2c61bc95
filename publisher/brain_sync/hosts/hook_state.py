"""What start hooks leave on disk: which one has briefed a session, and why the last one failed."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from brain_sync.config import replacing, state_dir
from brain_sync.format import times

_SAME_START = 10  # seconds


def claim(session: str, via: str) -> bool:
    """Whether this hook should brief the session: not if another one just has.

    Cursor also runs Claude Code's hooks, and Claude Code may have both the plugin's and `setup`'s.
    """
    folder = state_dir() / "briefed"
    marker = folder / hashlib.sha256(session.encode(errors="replace")).hexdigest()
    with suppress(OSError):  # with nowhere to write, two briefings are better than none
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _sweep(folder)
        try:
            with marker.open("x", encoding="utf-8") as file:
                file.write(via)
        except FileExistsError:
            return marker.read_text(encoding="utf-8") == via
    return True


def _sweep(folder: Path) -> None:
    for marker in folder.iterdir():
        with suppress(FileNotFoundError):  # the other hook is sweeping too
            if time.time() - marker.stat().st_mtime > _SAME_START:
                marker.unlink()


def note_problem(problem: str) -> None:
    """An empty one means success."""
    if not problem:
        _problem_file().unlink(missing_ok=True)
        return
    with replacing(_problem_file()) as file:
        file.write(f"{times.iso(times.now())}: {problem}".encode(errors="replace"))


def last_problem() -> str:
    path = _problem_file()
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def _problem_file() -> Path:
    return state_dir() / "hook-problem.txt"
