"""What a start hook tells an agent: where work on its repository stopped."""

import json
import re
from itertools import pairwise
from pathlib import Path

import msgspec

from brain_sync.client import rpc
from brain_sync.client.connection import Connection
from brain_sync.config import load_config
from brain_sync.endpoint import Endpoint, find_endpoint
from brain_sync.format import protocol
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.replies import Briefing, Signal
from brain_sync.format.text import printable
from brain_sync.hosts.hook_state import claim
from brain_sync.hosts.place import Place

_BUDGET = 2000  # tokens
_LIMIT = 10_000  # hosts put longer text in a file, and show the model only its start
_TAG = re.compile(r"<(?=[\s/]*+brain-briefing)", re.IGNORECASE)
_CUT = "\n[Cut short. Brain's `resume` tool has the rest.]"


class _Event(msgspec.Struct):
    """A host's input. Claude Code and Codex send the first two, and Cursor the others."""

    session_id: str | None = None
    cwd: str | None = None
    conversation_id: str | None = None
    workspace_roots: list[str] | None = None

    @property
    def folders(self) -> list[str]:
        if self.workspace_roots is not None:  # Cursor starts a hook in its own folder
            return [re.sub(r"^/(?=[A-Za-z]:)", "", root) for root in self.workspace_roots]
        return [self.cwd or str(Path.cwd())]


def hook_output(arguments: list[str], stdin: bytes) -> str:
    """What to print for the host, which is nothing when there is nothing to tell."""
    options = dict(pairwise(part for argument in arguments for part in _flag_and_value(argument)))
    event = msgspec.convert(json.loads(stdin.strip() or b"{}"), _Event)
    session, via = event.conversation_id or event.session_id or "", options.get("--via", "other")
    endpoint = find_endpoint(options.get("--endpoint"), load_config())
    if session and not claim(f"{endpoint.url} {session}", via):
        return ""
    text = _briefing(endpoint, event.folders, session)
    return text and render(text, for_cursor=via == "cursor" or event.workspace_roots is not None)


def _flag_and_value(argument: str) -> list[str]:
    return argument.split("=", 1) if argument.startswith("--") else [argument]


def _briefing(endpoint: Endpoint, folders: list[str], session: str) -> str:
    connection = Connection(endpoint)
    hello = connection.request("GET", protocol.HELLO, protocol.Hello)
    for place in map(Place.of, folders):
        try:
            project = place.project(hello)
        except (InvalidError, RefusedError):  # most folders are none of this Brain's business
            continue
        arguments = {"project": project, "branch": place.branch, "budget": _BUDGET}
        call = rpc.tool_call("resume", arguments, {rpc.SESSION: session})
        briefing = connection.ask(rpc.MCP, call, rpc.Answer).reply(Briefing)
        return "" if Signal.NO_RECORD in briefing.signals else briefing.markdown
    return ""


def render(markdown: str, *, for_cursor: bool) -> str:
    """The host's JSON, with the briefing inside a tag that its text cannot close."""
    text, ending = _TAG.sub("&lt;", printable(markdown)), ""
    while True:
        context = f"<brain-briefing>\n{text}{ending}\n</brain-briefing>"
        claude = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}}
        output = json.dumps({"additional_context": context} if for_cursor else claude, ensure_ascii=False)
        if len(output.encode("utf-16-le")) // 2 < _LIMIT:  # as JavaScript counts
            return output
        text, ending = text[: min(len(text) * 19 // 20, _LIMIT)], _CUT
