"""Talking to a person at a terminal, for both `brain-sync` and `brain`."""

import io
import sys
from collections.abc import Callable
from typing import TextIO

from brain_sync.format.errors import BrainError
from brain_sync.format.text import printable


def say(text: str = "", stream: TextIO | None = None) -> None:
    """Print text that may have come from a transcript or a server."""
    print(printable(text), file=stream or sys.stdout, flush=True)


def warn(text: str) -> None:
    say(text, sys.stderr)


def ask(question: str) -> str:
    """Prompts go to stderr, so that `--json` output stays whole."""
    print(printable(question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def choose(question: str, *choices: str) -> str | None:
    """One of the choices, typed in full or by its first letter. None if the input has ended."""
    offered = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
    while True:
        print(printable(f"{question} {offered}:"), end=" ", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line:
            warn("\nNobody answered.")
            return None
        for choice in choices:
            if line.strip().lower() in (choice, choice[0]):
                return choice


def confirm(question: str) -> bool:
    """Raises BrainError when there is nobody to ask."""
    require_terminal()
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def require_terminal() -> None:
    if not sys.stdin or not sys.stdin.isatty():
        raise BrainError("Nothing was done: this needs your consent. Run it in a terminal, or add --yes.")


def run(command: Callable[[], object], name: str) -> None:
    """Run a command line, ending an expected failure with one message and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe would get the legacy code page
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    try:
        command()
    except (BrainError, OSError) as error:
        warn(f"{name}: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
