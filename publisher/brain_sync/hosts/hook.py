"""`brain-sync hook`: the guard that keeps a start hook from ever holding up or failing an agent.

All the work, imports included, runs in a thread that is abandoned at the deadline. No socket timeout covers
a name lookup, a reply that trickles, or input that never ends.
"""

import gc
import json
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NoReturn

WAIT = 1.5  # seconds, which leaves time for Python to start and stop within two
_NOTING = 0.1
_SILENCE = 0.4  # a host writes its event as it starts the hook, or never


def serve_hook(arguments: list[str]) -> NoReturn:
    """Print the briefing or nothing, and exit 0. A failure is kept for `brain-sync doctor` to show."""
    gc.disable()  # it would only slow the imports of a process that is about to end
    try:
        problem = _attempt(partial(_brief, arguments), float(hook_options(arguments).get("--wait", WAIT)))
        _attempt(partial(_note, problem), _NOTING)
    finally:
        os._exit(0)


def hook_options(arguments: list[str]) -> dict[str, str]:
    """Values by flag. One that is unknown is ignored: it may come from a later release's `setup`."""
    words = (word.split("=", 1) if word.startswith("--") else [word] for word in arguments)
    return dict(pairwise(part for parts in words for part in parts))


def parse_event(stdin: bytes) -> object:
    """What comes before the JSON is dropped. Cursor on Windows puts one or two byte order marks there."""
    start = stdin.find(b"{")
    return {} if start < 0 else json.loads(stdin[start:])


def _attempt(work: Callable[[], None], seconds: float) -> str:
    """What went wrong, if anything."""
    problems = [f"no answer within {seconds} s"]

    def guarded() -> None:
        try:
            work()
            problems.append("")
        except Exception as error:  # noqa: BLE001 - whatever it is, the agent must start
            problems.append(str(error) or type(error).__name__)

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    thread.join(seconds)
    return problems[-1]


def _brief(arguments: list[str]) -> None:
    from brain_sync.hosts.briefing import hook_output

    with open(1, "wb", closefd=False) as stdout:
        stdout.write(hook_output(arguments, b"" if os.isatty(0) else _read_event()).encode())


def _read_event() -> bytes:
    """Some hosts leave stdin open, so this stops at the end of the JSON, or when nothing comes."""
    chunks, received = queue.SimpleQueue[bytes](), b""

    def read() -> None:
        while chunk := os.read(0, 1 << 16):
            chunks.put(chunk)
        chunks.put(b"")

    threading.Thread(target=read, daemon=True).start()
    with suppress(queue.Empty):
        while chunk := chunks.get(timeout=None if b"{" in received else _SILENCE):
            received += chunk
            if _is_whole(received):
                break
    return received


def _is_whole(received: bytes) -> bool:
    try:
        parse_event(received)
    except ValueError:
        return False
    return b"{" in received


def _note(problem: str) -> None:
    from brain_sync.hosts.hook_state import note_problem

    note_problem(problem)
