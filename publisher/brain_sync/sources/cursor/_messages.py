"""Messages in the model's own shape, `{role, content}`, as the CLI's stores and transcripts keep them."""

import re
from collections.abc import Collection, Iterable, Iterator

from brain_sync.format.sessions import Role, Status, entry_key
from brain_sync.sources._calls import ended
from brain_sync.sources._events import Event
from brain_sync.sources._json import unpacked
from brain_sync.sources._render import block_text, call_text, placeholder, result_text
from brain_sync.sources._values import Record, blocks, dig, mapping, mappings, string
from brain_sync.sources.base import Chat, Entry, Touch
from brain_sync.sources.cursor._prompts import human_words, sent_at
from brain_sync.sources.cursor._tools import describe, qualified_name

_SUMMARY = "[Previous conversation summary]:"
_OMITTED = "[REDACTED]"
_EXIT_CODE = re.compile(r"Exit code: (-?\d{1,10})\b")
_REFUSAL = re.compile(r"Rejected|(?:The )?[Uu]ser (?:rejected|denied|cancell?ed|skipped|chose to skip)")


def named_by_text(events: Iterable[Event]) -> Iterator[Event]:
    """Give entries that have no id one from their text, so that every copy of a chat agrees on it."""
    for event in events:
        if isinstance(event, Entry) and not event.id:
            event.id = _text_id(event.role, event.text)
        yield event


def is_summary(message: Record) -> bool:
    flagged = dig(message, "providerOptions", "cursor", "isSummary") is True
    return flagged or (message.get("role") == "user" and _text(message).lstrip().startswith(_SUMMARY))


def summary_message(text: str) -> Record:
    return {"role": "user", "content": f"{_SUMMARY} {text}"}


def model_name(name: str) -> str | None:
    return name if name not in ("", "default") else None


class Messages:
    def __init__(self, chat: Chat, simulated: Collection[str] = ()) -> None:
        self._chat = chat
        self._simulated = simulated  # prompts that no person typed
        self._summaries: set[str] = set()
        self._calls: dict[str, tuple[str, list[Touch]]] = {}

    def events(self, messages: Iterable[Record]) -> Iterator[Event]:
        return named_by_text(event for message in messages for event in self._message(message))

    def _message(self, message: Record) -> Iterator[Event]:
        content = blocks(message.get("content"))
        for part in (message, *content):
            named = string(part, "providerOptions", "cursor", "modelName")
            self._chat.model = model_name(named) or self._chat.model
        role = message.get("role")
        if is_summary(message):
            yield from self._summary(_text(message).strip().removeprefix(_SUMMARY).strip())
        elif role == "user":
            yield from self._prompt(_text(message), content)
        elif role == "tool" and not any(string(block, "type").startswith("tool") for block in content):
            yield from self._result({**message, "result": message.get("content")})
        elif role in ("assistant", "tool"):
            for block in content:
                name = _without_omissions(string(block, "named_by"))
                for event in self._block(block):
                    if name and isinstance(event, Entry):
                        event.id = _text_id(event.role, name)
                    yield event
            for call in mappings(message, "tool_calls"):
                function = mapping(call, "function")
                yield from self._call(string(function, "name"), function.get("arguments"), string(call, "id"))

    def _summary(self, text: str) -> Iterator[Entry]:
        if text not in self._summaries:  # it stands at the end of one window and the start of the next
            self._summaries.add(text)
            yield Entry(Role.SUMMARY, text)

    def _prompt(self, text: str, content: list[Record]) -> Iterator[Entry]:
        words = human_words(text)
        role = Role.SYSTEM if self._chat.is_subagent or words in self._simulated else Role.USER
        if words := "\n".join(filter(None, [words, *map(placeholder, content)])):
            yield Entry(role, words, sent_at(text))

    def _block(self, block: Record) -> Iterator[Event]:
        match block.get("type"):
            case "text":
                if text := _without_omissions(block_text(block)):
                    yield Entry(Role.ASSISTANT, text)
            case "reasoning" | "thinking":
                yield Entry(Role.THINKING, string(block, "text") or string(block, "thinking"))
            case "tool-call":
                arguments = block.get("args", block.get("input"))
                yield from self._call(string(block, "toolName"), arguments, string(block, "toolCallId"))
            case "tool_use":
                yield from self._call(string(block, "name"), block.get("input"), "")
            case "tool-result":
                yield from self._result(block)

    def _call(self, name: str, arguments: object, call_id: str) -> Iterator[Event]:
        arguments = unpacked(arguments)
        tool = qualified_name(name or "tool", arguments)
        call = Entry(Role.TOOL_CALL, call_text(name or "tool", arguments), tool=tool, call=call_id)
        touched = describe(call, self._chat, arguments)
        yield call
        if call_id:
            self._calls[call_id] = tool, touched
        else:  # a transcript never says how the call went
            yield from touched

    def _result(self, block: Record) -> Iterator[Event]:
        call_id = string(block, "toolCallId") or string(block, "tool_call_id")
        tool, touched = self._calls.get(call_id, (string(block, "toolName"), []))
        text = result_text(block.get("result", block.get("output")))
        status: Status = "failed" if block.get("isError") or text.startswith("Error") else ""
        if _REFUSAL.match(text):
            status = "refused"
        result = Entry(Role.TOOL_RESULT, text, None, call_id and f"result:{call_id}", tool, call_id, status)
        if exited := _EXIT_CODE.match(text):
            ended(result, int(exited[1]))
        yield result
        if not result.status:
            yield from touched


def _text_id(role: Role, text: str) -> str:
    return f"{role}:{entry_key(text.strip()):x}"


def _text(message: Record) -> str:
    return "\n".join(filter(None, map(block_text, blocks(message.get("content")))))


def _without_omissions(text: str) -> str:
    return text.strip().removesuffix(_OMITTED).rstrip()
