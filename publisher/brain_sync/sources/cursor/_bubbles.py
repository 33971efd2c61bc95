"""Turning the editor's messages, which it calls bubbles, into entries."""

from collections.abc import Iterable, Iterator

from brain_sync.format.sessions import Role, Status
from brain_sync.sources._calls import ended
from brain_sync.sources._events import Event
from brain_sync.sources._json import decode, unpacked
from brain_sync.sources._locations import location
from brain_sync.sources._markup import BRIEFING, Tags
from brain_sync.sources._render import call_text, result_text
from brain_sync.sources._values import Record, dig, integer, mapping, mappings, moment, string, strings
from brain_sync.sources.base import Chat, Entry, Touch
from brain_sync.sources.cursor._messages import model_name, named_by_text
from brain_sync.sources.cursor._tools import describe, qualified_name

_ADDED = Tags("system_reminder", BRIEFING)
_UNDER_WAY = ("loading", "running", "pending")
_TOOL_CAPABILITY = 15


class Bubbles:
    def __init__(self, chat: Chat, composer: Record) -> None:
        self._chat = chat
        self._composer = composer
        self._inline_calls = _inline_calls(composer)
        self._unfinished = _unfinished_bubbles(composer)
        self._tried_to_edit: set[str] = set()

    def events(self, bubbles: Iterable[Record]) -> Iterator[Event]:
        for bubble in bubbles:
            name = string(bubble, "bubbleId") or string(bubble, "id")
            at = _time(bubble)
            self._chat.model = model_name(string(bubble, "modelInfo", "modelName")) or self._chat.model
            is_prompt = bubble.get("type") in (1, "user")
            for event in self._prompt(bubble) if is_prompt else self._reply(bubble, name):
                if isinstance(event, Entry):
                    event.at = at
                    event.id = f"{name}:{event.role}" if name else None
                yield event
        latest = dig(self._composer, "latestConversationSummary", "summary")
        if summary := string(latest) or string(latest, "summary"):
            yield from named_by_text([Entry(Role.SUMMARY, summary)])
        for path in _edited_files(self._composer):
            if path and path not in self._tried_to_edit:
                yield Touch(path, edited=True)

    def _prompt(self, bubble: Record) -> Iterator[Entry]:
        text = string(bubble, "text").strip() or _editor_text(unpacked(bubble.get("richText"))).strip()
        typed = not (self._chat.is_subagent or bubble.get("isSimulatedMsg"))
        if text := _ADDED.removed(text):
            yield Entry(Role.USER if typed else Role.SYSTEM, text)

    def _reply(self, bubble: Record, name: str) -> Iterator[Event]:
        if name in self._unfinished:  # it can end with half a secret, which nothing would recognise
            bubble = {"toolFormerData": bubble.get("toolFormerData")}
        others = (string(block, "text") for block in mappings(bubble, "allThinkingBlocks"))
        if thought := string(bubble, "thinking", "text") or "\n\n".join(filter(None, others)):
            yield Entry(Role.THINKING, thought)
        if text := string(bubble, "text") or string(bubble, "rawText"):
            yield Entry(Role.ASSISTANT, text)
            quoted = (location(block.get("uri")) for block in mappings(bubble, "codeBlocks"))
            yield from (Touch(path, edited=False) for path in quoted if path)
        inline = mapping(self._inline_calls, name) or mapping(_inline_calls(bubble), name)
        yield from self._tool(mapping(bubble, "toolFormerData") or inline, name)

    def _tool(self, call: Record, bubble_id: str) -> Iterator[Event]:
        raw = unpacked(call.get("rawArgs"))
        params = unpacked(call.get("params"))
        name = string(call, "name")
        status = string(call, "status")
        if not (name or raw or params or call.get("result")):
            return
        if status in _UNDER_WAY and not (mapping(raw) or mapping(params)):  # its arguments are still arriving
            return
        name = name or "tool"
        tool = qualified_name(name, raw, params)
        # `repositoryInfo` is the key to Cursor's index of the code, and no part of the call.
        from_app = {key: value for key, value in mapping(params).items() if key != "repositoryInfo"}
        text = call_text(name, mapping(raw) or from_app or raw or params)
        entry = Entry(Role.TOOL_CALL, text, tool=tool, call=string(call, "toolCallId") or bubble_id)
        touched = describe(entry, self._chat, raw, params)
        self._tried_to_edit.update(touch.path for touch in touched if touch.edited)
        call_id = entry.call
        yield entry
        if status in _UNDER_WAY:
            return
        outcomes = (result_text(unpacked(call.get(part))) for part in ("result", "error"))
        result = Entry(Role.TOOL_RESULT, "\n".join(filter(None, outcomes)), tool=tool, call=call_id)
        result.status = _ending(call)
        ended(result, integer(unpacked(call.get("result")), "exitCode"))
        if result.text or status or result.status:
            yield result
        if not result.status:
            yield from touched


def _unfinished_bubbles(composer: Record) -> list[str]:
    """Those that the model is still writing."""
    if composer.get("status") != "generating":
        return []
    last = mappings(composer, "fullConversationHeadersOnly")[-1:]
    return strings(composer, "generatingBubbleIds") + [string(head, "bubbleId") for head in last]


def _ending(call: Record) -> Status:
    status = string(call, "status")
    result = unpacked(call.get("result"))
    if (
        call.get("userDecision") == "rejected"
        or status in ("cancelled", "rejected")
        or dig(result, "rejected")
    ):
        return "refused"
    return "failed" if status not in ("", "completed") else ""


def _time(bubble: Record) -> int | None:
    timing = mapping(bubble, "timingInfo")
    times = (bubble.get("createdAt"), timing.get("clientRpcSendTime"), timing.get("clientEndTime"))
    return next(filter(None, map(moment, times)), None)


def _inline_calls(holder: Record) -> Record:
    """Tool calls by bubble id, as chats of early 2025 kept them."""
    for capability in mappings(holder, "capabilities"):
        if capability.get("type") == _TOOL_CAPABILITY:
            return mapping(decode(dig(capability, "data", "bubbleDataMap")))
    return {}


def _editor_text(document: object) -> str:
    """The words in the prompt editor's own JSON."""
    if isinstance(document, str):
        return document
    pieces = []
    stack = [mapping(document, "root")]
    while stack:
        node = stack.pop()
        pieces.append("\n" if node.get("type") in ("paragraph", "linebreak") else string(node, "text"))
        stack += reversed(mappings(node, "children"))
    return "".join(pieces)


def _edited_files(composer: Record) -> list[str]:
    """The editor's own account, which covers edits made before it had tools."""
    changes = mapping(composer, "codeBlockData")
    uris: list[object] = []
    for uri in {**mapping(composer, "originalFileStates"), **changes}:
        edits = mappings(changes, uri) or list(mapping(changes, uri).values())
        if not edits or any(string(edit, "status") not in ("rejected", "cancelled") for edit in edits):
            uris.append(uri)
    uris += [created.get("uri") for created in mappings(composer, "newlyCreatedFiles")]
    return [location(uri) for uri in uris]
