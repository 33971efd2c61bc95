"""Turning OpenCode's messages into entries. Ids come from the message and the call, which every generation has."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from brain_sync.format.sessions import Role
from brain_sync.sources._events import Event, cut_off, marked_undone, stamped
from brain_sync.sources._markup import BRIEFING, Tags
from brain_sync.sources._paths import absolute
from brain_sync.sources._values import Record, dig, mapping, mappings, moment, string, strings
from brain_sync.sources.base import Chat, Entry, Touch
from brain_sync.sources.opencode._tools import error_message, tool_events

_ADDED = Tags("system-reminder", BRIEFING)
# `opencode run` quotes an argument that has a space in it, and adds its standard input on the next line.
_QUOTED_ARGUMENT = re.compile(r'"((?:\\"|[^"])*+)"(?=\n|\Z)')


class Message(NamedTuple):
    """In the shape of version 1."""

    id: str
    at: int | None
    role: str  # `user`, `assistant`, `system`, or nothing if its row is damaged
    info: Record
    parts: list[Record]


_END = Message("", None, "", {}, [])


def from_version_2(name: str, at: int | None, kind: str, data: Record) -> Message:
    """A row of `session_message`, whose kind stands in a column of its own."""
    text = {"type": "text", "text": data.get("text")}
    match kind:
        case "user":
            files = [{**file, "type": "file"} for file in mappings(data, "files")]
            return Message(name, at, kind, {}, [text, *files])
        case "assistant":
            return Message(name, at, kind, {**data, "modelID": dig(data, "model", "id")}, _reply_parts(data))
        case "compaction" if data.get("status") != "running":
            return Message(name, at, "assistant", {"summary": True}, [{**text, "text": data.get("summary")}])
        case "shell":
            state = {
                "status": "running" if data.get("status") == "running" else "completed",
                "input": {"command": data.get("command")},
                "output": dig(data, "output", "output") or data.get("output"),
                "metadata": {"exit": data.get("exit")},
            }
            run = {"type": "tool", "id": name, "name": "bash", "state": state}
            return Message(name, at, "assistant", {}, [run])
        case "location-switched":
            return Message(name, at, "system", {"path": {"cwd": dig(data, "location", "directory")}}, [])
    return Message(name, at, "system", {}, [text] if kind == "synthetic" else [])


def events(
    chat: Chat, messages: Iterable[Message], undone_from: str | None, subfolder: str
) -> Iterator[Event]:
    """`undone_from` names the first message that `/undo` took back, if there is one."""
    cwd = chat.cwd
    is_undone = False
    for message, following in pairwise(chain(messages, [_END])):
        is_undone = is_undone or message.id == undone_from
        chat.model = string(message.info, "modelID") or chat.model
        cwd = string(message.info, "path", "cwd") or cwd
        chat.ran_in(cwd)
        if message.role == "user":
            said: Iterable[Event] = _prompt(message, chat)
        else:
            reply = _reply(message, chat, cwd, is_last=following is _END)
            said = chain(reply, _changed_files(message, _root(cwd, subfolder)))
        yield from marked_undone(stamped(said, message.at, message.id), is_undone)


def _reply_parts(data: Record) -> list[Record]:
    """Version 2 notes on the reply what version 1 notes on its parts."""
    parts = mappings(data, "content")
    times = mapping(data, "time")
    is_streaming = times and not (times.get("streamed") or times.get("completed") or data.get("finish"))
    if parts and is_streaming:
        parts[-1] = {**parts[-1], "time": {"start": None}}
    return [*parts, {"type": "patch", "files": dig(data, "snapshot", "files")}]


def _prompt(message: Message, chat: Chat) -> Iterator[Entry]:
    words = []
    media = []
    added = []
    for part in message.parts:
        mime = string(part, "mime")
        match part.get("type"):
            case "text" if part.get("synthetic") or part.get("ignored"):
                added.append(_ADDED.removed(string(part, "text")))
            case "text":
                words.append(_unquoted(_ADDED.removed(string(part, "text"))))
            case "subtask":
                added.append(string(part, "prompt"))
            case "file" if not mime.startswith(("text/", "application/x-directory")):
                media.append("[image]" if mime.startswith("image/") else "[document]")
    if typed := "\n".join(filter(None, words + media)):
        yield Entry(Role.SYSTEM if chat.is_subagent else Role.USER, typed)
    yield from (Entry(Role.SYSTEM, text) for text in added if text)


def _unquoted(prompt: str) -> str:
    quoted = _QUOTED_ARGUMENT.match(prompt)
    if not quoted or " " not in quoted[1]:
        return prompt
    return (quoted[1].replace('\\"', '"') + prompt[quoted.end() :]).rstrip()


def _reply(message: Message, chat: Chat, cwd: str | None, *, is_last: bool) -> Iterator[Event]:
    role = Role.ASSISTANT if message.role == "assistant" else Role.SYSTEM
    if message.info.get("summary") is True:
        role = Role.SUMMARY
    written = [part for part in message.parts if part.get("type") in ("text", "reasoning", "tool")]
    for part in message.parts:
        at = moment(dig(part, "time", "start"))
        text = string(part, "text")
        if _is_streaming(part, message):
            text = "" if is_last else cut_off(text)  # a client that died never ends it
        elif message.info.get("error") and written and part is written[-1]:
            text = cut_off(text)
        match part.get("type"):
            case "text":
                yield Entry(Role.SYSTEM if part.get("synthetic") else role, text, at)
            case "reasoning":
                yield Entry(Role.THINKING, text.replace("[REDACTED]", ""), at)
            case "tool":
                yield from tool_events(part, chat, cwd)
    if error := error_message(message.info.get("error")):
        yield Entry(Role.SYSTEM, error, id=f"{message.id}:error")


def _changed_files(message: Message, root: str | None) -> Iterator[Touch]:
    """Those that changed during each step, through the shell too. Version 2 names them from the root."""
    for part in message.parts:
        if part.get("type") == "patch":
            yield from (Touch(absolute(path, root), edited=True) for path in strings(part, "files"))


def _root(cwd: str | None, subfolder: str) -> str | None:
    ending = f"/{subfolder}"
    if cwd and subfolder and cwd.replace("\\", "/").endswith(ending):
        return cwd[: -len(ending)]
    return cwd


def _is_streaming(part: Record, message: Message) -> bool:
    times = mapping(part, "time")
    return "start" in times and not times.get("end") and not dig(message.info, "time", "completed")
