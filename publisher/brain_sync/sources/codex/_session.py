"""Turning a Codex thread's lines into entries."""

from collections.abc import Iterable, Iterator

from brain_sync.format.sessions import Role
from brain_sync.sources._events import Event, marked_undone
from brain_sync.sources._render import block_text, message_text
from brain_sync.sources._values import Record, blocks, mapping, string
from brain_sync.sources.base import Chat, Damage, Entry
from brain_sync.sources.codex._directives import split_directives
from brain_sync.sources.codex._header import origin_of
from brain_sync.sources.codex._prompts import Prompts, is_standing_context
from brain_sync.sources.codex._rollouts import Line
from brain_sync.sources.codex._tools import CALLS, RESULTS, Tools

# Events about a finished call, in the legacy and in the paginated history.
_REPORTS = (
    *("patch_apply_end", "exec_command_end", "mcp_tool_call_end"),
    *("FileChange", "CommandExecution", "McpToolCall"),
)


class Session:
    """Text comes from response items alone, since events mostly repeat them.

    Messages get no id: Codex gives them one in some generations only, and migrates files between them.
    """

    def __init__(self, chat: Chat, damage: Damage) -> None:
        self._chat = chat
        self._cwd = chat.cwd
        self._prompts = Prompts(chat, damage)
        self._tools = Tools(chat)

    def events(self, lines: Iterable[Line]) -> Iterator[Event]:
        for line in lines:
            match line.kind:
                case "response_item" if line.payload.get("role") == "user":
                    yield from self._prompts.add(line)
                case "response_item":
                    if events := list(self._item(line.payload, line.at)):
                        yield from self._prompts.release()
                        yield from marked_undone(events, line.undone)
                case "event_msg":
                    yield from self._event(line.payload)
                case "turn_context":
                    self._cwd = string(line.payload, "cwd") or self._cwd
                    self._chat.ran_in(self._cwd)
                    self._chat.model = string(line.payload, "model") or self._chat.model
                case "session_meta":
                    self._note_header(line.payload)
                case "compacted" if string(line.payload, "message"):
                    summary = string(line.payload, "message")
                    yield from self._prompts.release()
                    self._prompts.last_summary = summary
                    yield Entry(Role.SUMMARY, summary, line.at, undone=line.undone)
        yield from self._prompts.release(at_end=True)
        if self._chat.is_subagent:  # its task is `system` text, like the developer's orders before it
            self._chat.title = self._chat.title or self._prompts.first_prompt or None

    def _note_header(self, meta: Record) -> None:
        """Codex writes the header again when the branch changes. A fork has its origin's too."""
        self._chat.ran_in(string(meta, "cwd"), origin_of(meta))
        if meta.get("id") == self._chat.uuid:
            self._chat.branch = string(meta, "git", "branch") or self._chat.branch

    def _reply(self, text: str) -> str:
        words, directives = split_directives(text)
        for directive in directives:
            self._chat.ran_in(directive.folder)
            if directive.branch and directive.folder in ("", self._cwd):
                self._chat.branch = directive.branch
        return words

    def _item(self, item: Record, at: int | None) -> Iterator[Event]:
        kind = string(item, "type")
        if kind in CALLS:
            yield self._tools.call(item, self._cwd, at)
        elif kind in RESULTS:
            yield from self._tools.result(item, at)
        elif kind == "reasoning":
            parts = [*blocks(item.get("summary")), *blocks(item.get("content"))]
            paragraphs = dict.fromkeys(string(part, "text") for part in parts)
            if thought := "\n\n".join(filter(None, paragraphs)):
                yield Entry(Role.THINKING, thought, at)
        elif item.get("role") == "assistant":
            yield Entry(Role.ASSISTANT, self._reply(message_text(item.get("content"))), at)
        elif kind in ("message", "agent_message"):  # from the developer, or mail from another agent
            texts = map(block_text, blocks(item.get("content")))
            if text := "\n".join(text for text in texts if text and not is_standing_context(text)):
                yield Entry(Role.SYSTEM, text, at)

    def _event(self, event: Record) -> Iterator[Event]:
        if event.get("type") == "item_completed":
            event = mapping(event, "item")
        match event.get("type"):
            case "user_message":
                self._prompts.twin(string(event, "message"))
            case "UserMessage":
                self._prompts.twin(message_text(event.get("content")))
            case "task_complete" | "turn_aborted":
                yield from self._prompts.release()
            case "thread_name_updated":
                self._chat.title = string(event, "thread_name") or None
            case kind if kind in _REPORTS:
                yield from self._tools.report(event, self._cwd)
