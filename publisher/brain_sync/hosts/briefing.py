"""What a start hook tells an agent: where work on its repository stopped."""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path

import msgspec

from brain_sync.client import rpc
from brain_sync.client.connection import Connection
from brain_sync.config import load_config
from brain_sync.endpoint import find_endpoint
from brain_sync.format import protocol
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.replies import Briefing, Signal
from brain_sync.format.text import printable
from brain_sync.hosts.hook import hook_options, parse_event
from brain_sync.hosts.hook_state import claim
from brain_sync.hosts.place import Place

_BUDGET = 2000  # tokens
_LIMIT = 10_000  # Claude Code puts more characters than this in a file, and Codex cuts at as many bytes
_ROOM = 9_000  # what that leaves for the briefing itself
_TAG = re.compile(r"<(?=[\s/]*+brain-briefing)", re.IGNORECASE)
_CUT = "\n[Cut short. Brain's `resume` tool has the rest.]"


class _Event(msgspec.Struct):
    """A host's input. Cursor sends the last two, and the others the first two."""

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
    options, event = hook_options(arguments), msgspec.convert(parse_event(stdin), _Event)
    session, via = event.conversation_id or event.session_id or "", options.get("--via", "other")
    endpoint = find_endpoint(options.get("--endpoint"), load_config())
    if session and not claim(f"{endpoint.url} {session}", via):
        return ""
    in_bytes = via not in (
        "claude-code",
        "plugin",
    )  # the stricter limit, unless the host is known to allow more
    with Connection(endpoint) as connection:
        text = _briefing(connection, event.folders, session, in_bytes)
    for_cursor = via == "cursor" or event.workspace_roots is not None
    return text and render(text, for_cursor=for_cursor, in_bytes=in_bytes)


def _briefing(connection: Connection, folders: list[str], session: str, in_bytes: bool) -> str:
    hello = connection.request("GET", protocol.HELLO, protocol.Hello)
    for place in map(Place.of, folders):
        try:
            arguments = {"project": place.project(hello), "branch": place.branch}
        except (InvalidError, RefusedError):  # most folders are none of this Brain's business
            continue
        text = _resume(connection, arguments | {"budget": _BUDGET}, session)
        if (size := _size(text, in_bytes)) > _ROOM:  # the server knows what matters least, and a cut does not
            text = _resume(connection, arguments | {"budget": len(text) // 4 * _ROOM // size}, session)
        return text
    return ""


def _resume(connection: Connection, arguments: Mapping[str, object], session: str) -> str:
    call = rpc.tool_call("resume", arguments, {rpc.SESSION: session})
    briefing = connection.ask(rpc.MCP, call, rpc.Answer).reply(Briefing)
    return "" if Signal.NO_RECORD in briefing.signals else briefing.markdown


def render(markdown: str, *, for_cursor: bool, in_bytes: bool = False) -> str:
    """The host's JSON, with the briefing inside a tag that its text cannot close."""
    text, ending = _TAG.sub("&lt;", printable(markdown)), ""
    while True:
        context = f"<brain-briefing>\n{text}{ending}\n</brain-briefing>"
        claude = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}}
        output = {"additional_context": context} if for_cursor else claude
        if _size(json.dumps(output, ensure_ascii=False), in_bytes) < _LIMIT:
            return json.dumps(
                output, ensure_ascii=sys.platform == "win32"
            )  # PowerShell garbles all but ASCII
        text, ending = text[: min(len(text) * 19 // 20, _LIMIT)], _CUT


def _size(text: str, in_bytes: bool) -> int:
    """In bytes, or else in characters as JavaScript counts them."""
    return len(text.encode()) if in_bytes else len(text.encode("utf-16-le")) // 2
