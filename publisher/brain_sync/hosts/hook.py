"""`brain-sync hook`: the guard that keeps a start hook from ever holding up or failing an agent.

All the work, imports included, runs in a thread that is abandoned at the deadline. No socket timeout covers
a name lookup, a reply that trickles, or input that never ends.
"""

import os
import threading
from collections.abc import Callable
from functools import partial
from typing import NoReturn

_DEADLINE = 1.5  # seconds, which leaves time for Python to start and stop within two
_NOTING = 0.1


def serve_hook(arguments: list[str]) -> NoReturn:
    """Print the briefing or nothing, and exit 0. A failure is kept for `brain-sync doctor` to show."""
    try:
        problem = _attempt(partial(_brief, arguments), _DEADLINE)
        _attempt(partial(_note, problem), _NOTING)
    finally:
        os._exit(0)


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

    with open(0, "rb", closefd=False) as stdin, open(1, "wb", closefd=False) as stdout:
        stdout.write(hook_output(arguments, b"" if stdin.isatty() else stdin.read()).encode())


def _note(problem: str) -> None:
    from brain_sync.hosts.hook_state import note_problem

    note_problem(problem)
