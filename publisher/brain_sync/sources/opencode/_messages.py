"""Turning OpenCode's messages into entries. Ids come from the message and the call, which every generation has."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from brain_sync.format.sessions import Role
from brain_sync.sources._events import Event, edits_made
from brain_sync.sources._markup import BRIEFING, Tags
from brain_sync.sources._paths import absolute
from brain_sync.sources._render import call_text, plain, result_text
from brain_sync.sources._values import Record, dig, integer, mapping, mappings, moment, string, strings
from brain_sync.sources.base import Chat, Entry, Touch

_ADDED = Tags("system-reminder", BRIEFING)
_REFUSALS = ("The user rejected permission", "The user dismissed", "The user has specified a rule")
_FEEDBACK = " with the following feedback:"


class Message(NamedTuple):
    """In the shape of version 1."""

    id: str
    at: int | None
    role: str  # `user`, `assistant`, `system`, or nothing if its row is damaged
    info: Record
    parts: list[Record]


def from_version_2(name: str, at: int | None, kind: str, data: Record) -> Message:
    text = {"type": "text", "text": data.get("text")}
    match kind:
        case "user":
            return Message(
                name, at, kind, {}, [text, *({**file, "type": "file"} for file in mappings(data, "files"))]
            )
        case "assistant":
            return Message(
                name, at, kind, {**data, "modelID": dig(data, "model", "id")}, mappings(data, "content")
            )
        case "compaction":
            return Message(name, at, "assistant", {"summary": True}, [{**text, "text": data.get("summary")}])
        case "shell":
            state = {
                "status": "completed",
                "input": {"command": data.get("command")},
                "output": data.get("output"),
            }
            return Message(
                name, at, "assistant", {}, [{"type": "tool", "id": name, "name": "bash", "state": state}]
            )
    return Message(name, at, "system", {}, [text] if kind == "synthetic" else [])


def events(chat: Chat, messages: Iterable[Message]) -> Iterator[Event]:
    for message in messages:
        chat.model = string(message.info, "modelID") or chat.model
        cwd = string(message.info, "path", "cwd") or chat.cwd
        places: Counter[Role] = Counter()
        for event in _prompt(message, chat) if message.role == "user" else _reply(message, cwd):
            if isinstance(event, Entry):
                event.at = event.at or message.at
                if not event.id:
                    places[event.role] += 1
                    event.id = f"{message.id}:{event.role}:{places[event.role]}"
            yield event


def _prompt(message: Message, chat: Chat) -> Iterator[Entry]:
    words, media, added = [], [], []
    for part in message.parts:
        match part.get("type"):
            case "text" if part.get("synthetic") or part.get("ignored"):
                added.append(_ADDED.removed(string(part, "text")))
            case "text":
                words.append(_unquoted(_ADDED.removed(string(part, "text"))))
            case "subtask":
                added.append(string(part, "prompt"))
            case "file" if not (kind := string(part, "mime")).startswith(
                ("text/", "application/x-directory")
            ):
                media.append("[image]" if kind.startswith("image/") else "[document]")
    if typed := "\n".join(filter(None, words + media)):
        yield Entry(Role.SYSTEM if chat.is_subagent else Role.USER, typed)
    yield from (Entry(Role.SYSTEM, text) for text in added if text)


def _unquoted(prompt: str) -> str:
    """`opencode run` puts quotes round an argument that has a space in it."""
    is_quoted = (
        " " in prompt and prompt[0] == prompt[-1] == '"' and '"' not in prompt[1:-1].replace('\\"', "")
    )
    return prompt[1:-1].replace('\\"', '"') if is_quoted else prompt


def _reply(message: Message, cwd: str | None) -> Iterator[Event]:
    role = Role.ASSISTANT if message.role == "assistant" else Role.SYSTEM
    if message.info.get("summary") is True:
        role = Role.SUMMARY
    for part in message.parts:
        at = moment(dig(part, "time", "start"))
        match part.get("type"):
            case "text":
                yield Entry(Role.SYSTEM if part.get("synthetic") else role, string(part, "text"), at)
            case "reasoning":
                yield Entry(Role.THINKING, string(part, "text").replace("[REDACTED]", ""), at)
            case "tool":
                yield from _tool(part, cwd)
            case "patch":  # the files that changed during a step, through the shell too
                yield from (Touch(absolute(path, cwd), edited=True) for path in strings(part, "files"))
    if error := _error(message.info.get("error")):
        yield Entry(Role.SYSTEM, error, id=f"{message.id}:error")


def _tool(part: Record, cwd: str | None) -> Iterator[Event]:
    """One part is both the call and its result."""
    state, name = mapping(part, "state"), string(part, "tool") or string(part, "name") or "tool"
    call_id, status = string(part, "callID") or string(part, "id"), string(state, "status")
    if status in ("pending", "streaming"):  # its arguments are still arriving
        return
    at, text = moment(dig(state, "time", "start")), call_text(name, state.get("input"))
    call = Entry(Role.TOOL_CALL, text, at, call_id and f"call:{call_id}", name, call_id)
    touches = edits_made(call, cwd)
    if name == "read" and (path := string(state, "input", "filePath") or string(state, "input", "path")):
        touches.append(Touch(absolute(path, cwd), edited=False))
    yield call
    if status == "running":
        return
    at, text = moment(dig(state, "time", "end")), _error(state.get("error")) or _output(state)
    result = Entry(Role.TOOL_RESULT, text, at, call_id and f"result:{call_id}", name, call_id)
    said = ""
    if status == "error" and text.removeprefix("Error: ").startswith(_REFUSALS):
        result.status = "refused"
        result.text, _, said = text.partition(_FEEDBACK)
    elif status == "error" or integer(state, "metadata", "exit"):
        result.status = "failed"
    elif name == "question" and (said := plain(dig(state, "metadata", "answers"))):
        result.text = "The user answered."
    yield result
    if said.strip():
        yield Entry(Role.USER, said.strip(), at)
    yield from () if result.status else touches


def _output(state: Record) -> str:
    if "output" in state:
        return result_text(state["output"])
    # A file's `uri` can be its whole content, in base64.
    content = mappings(state, "content")
    return "\n".join("[document]" if item.get("type") == "file" else result_text([item]) for item in content)


def _error(error: object) -> str:
    """Its message alone: the rest can be a provider's whole response, headers included."""
    return string(error) or string(error, "message") or string(error, "data", "message")
