"""`brain-sync hook`: the guard that keeps a hook from ever holding up or failing an agent.

All the work, imports included, runs in a thread that is abandoned at the deadline. Each step imports what it
needs, so that an event that calls for no request costs little more than starting Python.
"""

import gc
import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any, NoReturn

from brain_sync.hosts.events import Event, parse_json, read_event
from brain_sync.hosts.moments import moments_of

WAIT = 1.5  # seconds, which leaves time for Python to start and stop within two
_NOTING = 0.1
_SILENCE = 0.4  # a host writes its event as it starts the hook, or never


class Hook:
    """One run of the hook."""

    def __init__(self, arguments: list[str]) -> None:
        options = _options(arguments)
        self.via = options.get("--via", "other")
        self.agent = self.via  # that ran it. Cursor also runs the hooks that were written for Claude Code.
        self.endpoint = options.get("--endpoint")
        self.wait = float(options.get("--wait", WAIT))
        self.moment = ""  # what it is asking Brain about, once it is

    def answer(self, event: Event) -> str:
        """What to print for the agent, which is nothing when there is nothing to tell."""
        self.agent = "cursor" if event.is_from_cursor else self.via
        if event.is_start:
            from brain_sync.hosts.briefing import start_output

            self.moment = "start"
            return start_output(event, self.via, self.endpoint)
        moments = moments_of(event)
        if not moments:
            return ""

        from brain_sync.hosts.session_hints import SessionHints

        hints = SessionHints(event)
        moments = hints.due(moments)
        if not moments:
            return ""

        from brain_sync.hosts.hints import hint_output, may_be_sent, permit

        permitted = permit(event, hints, self.endpoint)
        sendable = [moment for moment in moments if permitted and may_be_sent(moment, permitted)]
        hints.pass_over([moment for moment in moments if moment not in sendable])
        if not permitted or not sendable:
            return ""
        self.moment = sendable[0].kind
        return hint_output(event, sendable, hints, permitted, self.via)

    def serve(self) -> None:
        """Read the event, and print the answer."""
        output = self.answer(read_event({} if os.isatty(0) else _read_stdin()))
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(output.encode())

    def note(self, failure: Exception | None) -> None:
        """Keep how a request went, for `doctor` and for the next hook."""
        from brain_sync.hosts.hook_state import note_pace, note_run

        problem = (str(failure) or type(failure).__name__) if failure else ""
        note_run(self.agent, self.moment, problem)
        note_pace(was_late=isinstance(failure, TimeoutError))


def serve_hook(arguments: list[str]) -> NoReturn:
    """Print a briefing, a hint or nothing, and exit 0."""
    gc.disable()  # it would only slow the imports of a process that is about to end
    try:
        hook = Hook(arguments)
        failure = _attempt(hook.serve, hook.wait)
        if hook.moment:
            _attempt(lambda: hook.note(failure), _NOTING)
    finally:
        os._exit(0)


def _options(arguments: list[str]) -> dict[str, str]:
    """Values by flag. One that is unknown is ignored, since a usage error would fail the agent."""
    words = (word.split("=", 1) if word.startswith("--") else [word] for word in arguments)
    return dict(pairwise(part for parts in words for part in parts))


def _attempt(work: Callable[[], None], seconds: float) -> Exception | None:
    """What went wrong, if anything."""
    outcomes: list[Exception | None] = [TimeoutError(f"no answer within {seconds:g} s")]

    def guarded() -> None:
        try:
            work()
            outcomes.append(None)
        except Exception as error:  # noqa: BLE001 - whatever it is, the agent must go on
            outcomes.append(error)

    thread = threading.Thread(target=guarded, daemon=True)
    thread.start()
    thread.join(seconds)
    return outcomes[-1]


def _read_stdin() -> dict[str, Any]:
    """Some hosts leave stdin open, so this stops at the end of the JSON, or when nothing comes."""
    chunks = queue.SimpleQueue[bytes]()

    def read() -> None:
        while chunk := os.read(0, 1 << 20):
            chunks.put(chunk)
        chunks.put(b"")

    threading.Thread(target=read, daemon=True).start()
    received = bytearray()
    with suppress(queue.Empty):
        while chunk := chunks.get(timeout=None if b"{" in received else _SILENCE):
            received += chunk
            if chunk.rstrip(b"\0 \t\r\n")[-1:] in (b"}", b""):  # or a long output is parsed again and again
                with suppress(ValueError):
                    if b"{" in received:
                        return parse_json(bytes(received))
    return parse_json(bytes(received))
