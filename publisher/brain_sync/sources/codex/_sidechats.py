"""Side chats of Codex Desktop, as `brain-sidechat-recorder` saved them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from brain_sync.format import shell
from brain_sync.format.edits import Edit
from brain_sync.format.patches import diff_edits
from brain_sync.format.sessions import Role, Status
from brain_sync.sidechat import FORMAT
from brain_sync.sources import _calls
from brain_sync.sources._disk import WholeFile
from brain_sync.sources._events import Event, conversation, cut_off
from brain_sync.sources._json import file_records
from brain_sync.sources._render import call_text, message_text, plain, result_text
from brain_sync.sources._values import Record, dig, integer, mapping, mappings, moment, string, strings
from brain_sync.sources.base import Chat, Damage, Entry
from brain_sync.sources.codex._prompts import is_injected, request

# For each kind of item that is a tool's work: the fields of its call.
_ARGUMENTS = {
    "commandExecution": ("command", "cwd"),
    "fileChange": ("changes",),
    "webSearch": ("query",),
    "imageView": ("path",),
    "collabAgentToolCall": ("prompt",),
}
_STATUSES: dict[str, Status] = {"failed": "failed", "declined": "refused"}


class SideChat(WholeFile):
    def read(self, damage: Damage) -> Iterator[Chat]:
        header = next(file_records(self.file.path, Damage()), {})
        if header.get("format") != FORMAT:  # some other attachment
            return
        chat = Chat(
            Path(self.file.path).stem,
            string(header, "cwd") or None,
            forked_from=string(header, "forkedFrom") or None,
            started_at=moment(header.get("at")) or self.file.modified_at,
            branch=string(header, "branch") or None,
            model=string(header, "model") or None,
        )
        chat.events = conversation(_events(file_records(self.file.path, damage), chat))
        yield chat


def _events(records: Iterable[Record], chat: Chat) -> Iterator[Event]:
    seen = set()
    for record in records:
        item = mapping(record, "item")
        # Items that have no id of the model's are numbered afresh in each turn.
        name = string(item, "id") and f"{string(record, 'turnId')}:{item['id']}"
        if name and name in seen:
            continue
        seen.add(name)
        for event in _item_events(item, chat):
            if isinstance(event, Entry):
                event.at = moment(record.get("at"))
                event.id = f"{name}:{event.role}" if name else None
                event.call = name if event.tool else ""
            yield event


def _item_events(item: Record, chat: Chat) -> Iterator[Event]:
    kind = string(item, "type")
    match kind:
        case "userMessage":
            text = message_text(item.get("content"))
            yield Entry(Role.SYSTEM, text) if is_injected(text) else Entry(Role.USER, request(text))
        case "agentMessage" | "plan":
            text = string(item, "text")
            yield Entry(Role.ASSISTANT, cut_off(text) if item.get("isCutOff") else text)
        case "reasoning":
            yield Entry(Role.THINKING, "\n\n".join(strings(item, "summary") + strings(item, "content")))
        case "mcpToolCall":
            name = f"mcp__{string(item, 'server')}__{string(item, 'tool')}"
            output = dig(item, "result", "content") or item.get("result") or plain(item.get("error"))
            yield from _tool_entries(name, item.get("arguments"), output, item)
        case "dynamicToolCall":
            name = string(item, "tool")
            yield from _tool_entries(name, item.get("arguments"), item.get("contentItems"), item)
        case _ if kind in _ARGUMENTS:
            arguments = {field: item.get(field) for field in _ARGUMENTS[kind]}
            name = string(item, "tool") or kind
            call, result = _tool_entries(name, arguments, item.get("aggregatedOutput"), item)
            touches = _calls.describe(call, _action, item, chat, chat.cwd)
            yield call
            yield result
            if string(item, "status") in ("", "completed") and not result.status:
                yield from touches


def _tool_entries(name: str, arguments: object, output: object, item: Record) -> tuple[Entry, Entry]:
    result = Entry(Role.TOOL_RESULT, result_text(output), tool=name)
    result.status = _STATUSES.get(string(item, "status"), "failed" if dig(item, "result", "isError") else "")
    _calls.ended(result, integer(item, "exitCode"))
    return Entry(Role.TOOL_CALL, call_text(name, arguments), tool=name), result


def _action(item: object) -> _calls.Action:
    """A command is saved with the shell that ran it. The `diff` of a new file is its content."""
    line = string(item, "command")
    first = next(shell.commands(line), shell.Command())
    edits: list[Edit] = []
    for change in mappings(item, "changes"):
        path = string(change, "path")
        match string(change, "kind", "type") or string(change, "kind"):
            case "add":
                edits.append(Edit(path, "", string(change, "diff"), "write"))
            case "delete":
                edits.append(Edit(path, "", "", "delete"))
            case _:
                edits += diff_edits(path, string(change, "diff"))
    return _calls.Action(shell.script_in(first.words) or line, string(item, "cwd"), tuple(edits))
