"""Turning one Copilot agent's events into entries."""

from collections.abc import Iterable, Iterator

from brain_sync.format.sessions import Role
from brain_sync.sources._events import Event, stamped
from brain_sync.sources._values import Record, mapping, mappings, moment, string
from brain_sync.sources.base import Chat, Entry
from brain_sync.sources.copilot._tools import Tools

_STANDING_SOURCES = ("skill-", "instruction-")  # text that is the same in every session


class Session:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._tools = Tools(chat)
        self.cwd = chat.cwd  # where it is now
        self.origin = chat.origin
        self.first_prompt = ""

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        for record in records:
            events = self._convert(string(record, "type"), mapping(record, "data"))
            yield from stamped(events, moment(record.get("timestamp")), string(record, "id"))

    def _convert(self, kind: str, data: Record) -> Iterator[Event]:
        match kind:
            case "session.start" | "session.resume":
                self._move_to(mapping(data, "context"))
            case "session.context_changed":
                self._move_to(data)
            case "user.message" if not string(data, "source").startswith(_STANDING_SOURCES):
                yield self._prompt(data)
            case "assistant.message":
                yield from self._reply(data)
            case "tool.execution_start":  # a copy of the reply's request, unless that line was damaged
                yield from self._tools.call(string(data, "toolName"), data, self.cwd)
            case "tool.user_requested":
                yield from self._tools.typed_run(data, self.cwd)
            case "tool.execution_complete":
                yield from self._tools.result(data, self.cwd)
            case "session.compaction_complete":
                yield Entry(Role.SUMMARY, string(data, "summaryContent"))
            case "session.error" | "system.notification":
                yield Entry(Role.SYSTEM, string(data, "message") or string(data, "content"))

    def _move_to(self, context: Record) -> None:
        if not string(context, "cwd"):
            return
        self.cwd = string(context, "cwd")
        self.origin = origin_of(context) or None
        self._chat.ran_in(self.cwd, self.origin)
        if self.cwd == self._chat.cwd or (self.origin and self.origin == self._chat.origin):
            self._chat.branch = string(context, "branch") or self._chat.branch

    def _prompt(self, data: Record) -> Entry:
        """`transformedContent` is the same with the client's additions, hooks' among them."""
        words = string(data, "content")
        self.first_prompt = self.first_prompt or words.strip()
        has_image = any(_is_image(attachment) for attachment in mappings(data, "attachments"))
        text = f"{words}\n[image]".lstrip() if has_image else words
        is_typed = _is_typed(data) and not self._chat.is_subagent
        return Entry(Role.USER if is_typed else Role.SYSTEM, text)

    def _reply(self, data: Record) -> Iterator[Entry]:
        self._chat.model = string(data, "model") or self._chat.model
        yield Entry(Role.THINKING, string(data, "reasoningText"))
        yield Entry(Role.ASSISTANT, string(data, "content"))
        for request in mappings(data, "toolRequests"):
            yield from self._tools.call(string(request, "name"), request, self.cwd)


def origin_of(context: Record) -> str:
    """The remote that a context names. Only GitHub's can be put together again from its parts."""
    host = string(context, "repositoryHost")
    repository = string(context, "repository")
    if not (host and repository) or context.get("hostType") != "github":
        return ""
    return f"ssh://{host}/{repository}"  # the host is as the remote spells it, which may be an SSH alias


def _is_typed(message: Record) -> bool:
    if string(message, "source") not in ("", "user") or message.get("isAutopilotContinuation"):
        return False
    additions = string(message, "transformedContent").replace(string(message, "content"), "", 1)
    return "<cross_session_message>" not in additions


def _is_image(attachment: Record) -> bool:
    return string(attachment, "mimeType").startswith("image/")
