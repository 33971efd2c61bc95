"""A conversation saved as a tree of blobs, which holds each message twice: as JSON and as protobuf."""

from collections.abc import Callable, Iterator
from enum import IntEnum

from brain_sync.format.sessions import Role
from brain_sync.sources._calls import describe_run, ended
from brain_sync.sources._events import Event
from brain_sync.sources._json import decode
from brain_sync.sources._paths import from_uri
from brain_sync.sources._render import call_text, plain
from brain_sync.sources._values import Record, moment
from brain_sync.sources.base import Chat, Damage, Entry
from brain_sync.sources.cursor._messages import Messages, is_summary, named_by_text, summary_message
from brain_sync.sources.cursor._prompts import human_words
from brain_sync.sources.cursor._protobuf import Proto
from brain_sync.sources.cursor._tools import describe

# By the field that holds a call: the tool, and the name of its first argument.
_TOOLS = {
    1: ("Shell", "command"),
    3: ("Delete", "path"),
    4: ("Glob", "input"),
    5: ("Grep", "pattern"),
    8: ("Read", "path"),
    12: ("Edit", "path"),
    13: ("LS", "path"),
    15: ("mcp", "name"),
    18: ("WebSearch", "search_term"),
    19: ("Task", "description"),
}
_CALL_ID = 57
_CALL_START = 59
_CALL_END = 60
_MAX_DEPTH = 5


class _Root(IntEnum):
    MESSAGES = 1
    SUMMARY = 6
    TURNS = 8
    WORKSPACES = 9
    ARCHIVES = 13
    TIMINGS = 14
    REPOSITORIES = 21


class Tree:
    def __init__(self, root: bytes, fetch: Callable[[str], bytes | None], damage: Damage) -> None:
        self._root = Proto(root)
        self._fetch = fetch  # a blob, by its id in hex
        self._damage = damage

    @property
    def is_usable(self) -> bool:
        references = self._root.repeated(_Root.MESSAGES) + self._root.repeated(_Root.TURNS)
        return self._root.is_whole and any(self._fetch(reference.hex()) for reference in references)

    @property
    def folders(self) -> list[str]:
        return [from_uri(uri.decode(errors="replace")) for uri in self._root.repeated(_Root.WORKSPACES)]

    @property
    def branch(self) -> str | None:
        return self._root.child(_Root.REPOSITORIES).text(2) or None

    def events(self, chat: Chat) -> Iterator[Event]:
        for folder in self.folders:
            chat.ran_in(folder)
        if self._root.repeated(_Root.TURNS) and not self._has_all_messages():
            yield from named_by_text(self._turn_events(chat))
        else:
            prompts = (Proto(self._fetch(turn.child(1).data(1).hex()) or b"") for turn in self._quiet_turns())
            simulated = {human_words(prompt.text(1)) for prompt in prompts if prompt.integer(5)}
            yield from Messages(chat, simulated).events(self.messages())

    def messages(self) -> Iterator[Record]:
        """The JSON messages, after those that summaries have replaced."""
        for archive in map(self._proto, self._root.repeated(_Root.ARCHIVES)):
            yield from map(self._message, archive.repeated(1) + archive.repeated(4))
            if not archive.data(4) and archive.text(2):
                yield summary_message(archive.text(2))
        yield from map(self._message, self._root.repeated(_Root.MESSAGES))

    def _has_all_messages(self) -> bool:
        """A summary with no archive took the earlier messages away, and only the turns have them."""
        if self._root.repeated(_Root.ARCHIVES):
            return True
        spoken = False
        for reference in self._root.repeated(_Root.MESSAGES):
            message = decode(self._fetch(reference.hex()))
            if isinstance(message, dict):
                if is_summary(message):
                    return False
                spoken = spoken or message.get("role") == "assistant"
        return spoken

    def _quiet_turns(self) -> Iterator[Proto]:
        return (Proto(self._fetch(turn.hex()) or b"") for turn in self._root.repeated(_Root.TURNS))

    def _blob(self, reference: bytes) -> bytes:
        data = self._fetch(reference.hex()) if reference else b""
        if data is None:
            self._damage["row"] += 1
        return data or b""

    def _proto(self, reference: bytes) -> Proto:
        message = Proto(self._blob(reference))
        if not message.is_whole:
            self._damage["row"] += 1
        return message

    def _message(self, reference: bytes) -> Record:
        message = decode(self._fetch(reference.hex()))
        if isinstance(message, dict):
            return message
        self._damage["row"] += 1
        return {}

    def _turn_events(self, chat: Chat) -> Iterator[Event]:
        times = (moment(Proto(timing).integer(2)) for timing in self._root.repeated(_Root.TIMINGS))
        for turn in map(self._proto, self._root.repeated(_Root.TURNS)):
            agent = turn.child(1)
            shell = turn.child(2)
            at = next(times, None)
            if shell.fields:
                yield from self._typed_run(shell, at, chat)
                continue
            prompt = self._proto(agent.data(1))
            text = self._blob(prompt.data(18)).decode(errors="replace") or prompt.text(1)
            is_typed = not (chat.is_subagent or prompt.integer(5))
            yield Entry(Role.USER if is_typed else Role.SYSTEM, human_words(text), at)
            for step in map(self._proto, agent.repeated(2)):
                yield from _step_events(step, chat)
        if summary := self._proto(self._root.data(_Root.SUMMARY)).text(1):
            yield Entry(Role.SUMMARY, summary)

    def _typed_run(self, turn: Proto, at: int | None, chat: Chat) -> Iterator[Entry]:
        command = self._proto(turn.data(1)).text(1)
        output = self._proto(turn.data(2))
        call = f"run:{turn.data(2).hex()}"
        run = Entry(Role.USER, f"!{command}", at, call=call)
        describe_run(run, chat, chat.cwd)
        yield run
        result = Entry(Role.TOOL_RESULT, _joined(output.text(1), output.text(2)), at, tool="Shell", call=call)
        ended(result, output.integer(3))
        yield result


def _step_events(step: Proto, chat: Chat) -> Iterator[Event]:
    if text := step.child(1).text(1):
        yield Entry(Role.ASSISTANT, text)
    if text := step.child(3).text(1):
        yield Entry(Role.THINKING, text)
    call = step.child(2)
    number = next((number for number in call.fields if number != _CALL_ID and call.repeated(number)), None)
    if number is None:
        return
    name, key = _TOOLS.get(number, ("tool", "input"))
    given = call.child(number).child(1)
    outcome = call.child(number).child(2)
    arguments = {key: given.text(1) if number in _TOOLS else _joined(*_strings(given))}
    if name == "mcp":
        name = f"mcp__{given.text(4)}__{given.text(5)}" if given.text(4) else f"mcp__{given.text(1)}"
    if name not in ("Shell", "Read", "Delete") and number in _TOOLS:
        arguments["arguments"] = _joined(*(text for text in _strings(given) if text != given.text(1)))
    shown = {key: value for key, value in arguments.items() if value}
    call_id = call.text(_CALL_ID)
    at = moment(call.integer(_CALL_START))
    entry = Entry(Role.TOOL_CALL, call_text(name, shown), at, tool=name, call=call_id)
    touches = describe(entry, chat, arguments)
    yield entry
    if outcome.fields:
        result = _result(entry, outcome, moment(call.integer(_CALL_END)))
        yield result
        if not result.status:
            yield from touches


def _result(call: Entry, outcome: Proto, at: int | None) -> Entry:
    """Its first field holds a success, and its second a failure."""
    succeeded = 1 in outcome.fields
    report = outcome.child(1 if succeeded else 2)
    result = Entry(Role.TOOL_RESULT, "", at, call.call and f"result:{call.call}", call.tool, call.call)
    result.status = "" if succeeded else "failed"
    if call.tool == "Shell":
        result.text = _joined(report.text(5), report.text(6))
        ended(result, report.integer(3) or (0 if succeeded else None))
    result.text = result.text or _joined(*map(plain, _strings(report)))
    return result


def _strings(message: Proto, depth: int = 0) -> Iterator[str]:
    """The text in a message whose layout is unknown. Other bytes, such as images, are left out."""
    for number in message.fields:
        for data in message.repeated(number):
            text = data.decode(errors="replace")
            is_text = "\ufffd" not in text and "".join(text.split()).isprintable()
            # A nested message opens with a control byte, such as the LF that is field 1's tag.
            may_be_nested = depth < _MAX_DEPTH and (not is_text or text[:1] == "\n")
            inner = Proto(data) if may_be_nested else None
            if inner and inner.is_whole:
                yield from _strings(inner, depth + 1)
            elif is_text:
                yield text


def _joined(*texts: str) -> str:
    return "\n".join(filter(None, texts))
