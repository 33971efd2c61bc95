"""Turning one Claude Code session's records into entries."""

from collections.abc import Container, Iterable, Iterator
from copy import copy
from pathlib import Path

from brain_sync.format.sessions import Role
from brain_sync.sources._calls import describe_run
from brain_sync.sources._events import Event, marked_undone
from brain_sync.sources._markup import inside
from brain_sync.sources._plans import carried_plan
from brain_sync.sources._render import block_text, message_text
from brain_sync.sources._values import Record, blocks, dig, mapping, moment, string
from brain_sync.sources.base import Chat, Entry
from brain_sync.sources.claude._copies import Repeats, Reply
from brain_sync.sources.claude._order import CallsFirst
from brain_sync.sources.claude._prompts import human_words, is_from_client
from brain_sync.sources.claude._queue import Queue
from brain_sync.sources.claude._tools import Tools

_RECAP = "This session is being continued from a previous conversation"
_RECAP_ADVICE = "(disable recaps in /config)"
_INTERRUPTED = "[Request interrupted by user]"


class Session:
    """Reads in file order: `parentUuid` branches, dangles and loops, and times run backwards."""

    def __init__(self, chat: Chat, spill_folder: Path, undone: Container[str] = ()) -> None:
        """`undone` holds the uuids of the records that were rewound."""
        self._chat = chat
        self._undone = undone
        self._is_undone = False  # as the last record that had a uuid was
        self._typed_run = ""  # the `call` of a `!` command whose output is yet to come
        self._setting: tuple[object, ...] = ()  # the folders and branch of the last record
        self._order = CallsFirst()
        self._tools = Tools(chat, spill_folder)
        self._queue = Queue()
        self._reply = Reply()
        self._repeats = Repeats()
        self._titles: dict[str, str] = {}
        self._summaries: dict[str, str] = {}

    def events(self, records: Iterable[Record]) -> Iterator[Event]:
        yield from self.settled_events(records)
        yield from self.closing_events()

    def settled_events(self, records: Iterable[Record]) -> Iterator[Event]:
        """Those that no later record can change. It may be called again with the records that follow."""
        for record in self._order.ordered(records):
            yield from self._events_of(record)

    @property
    def can_carry_on(self) -> bool:
        """Whether more records may be read after `closing_events`."""
        return not self._order.held

    def closing_events(self) -> Iterator[Event]:
        """The rest, if the session ends here. They are copies, in case it does not."""
        for record in self._order.held:
            yield from self._events_of(record)
        yield from map(copy, (*self._reply.held, *self._queue.leftovers()))
        self._chat.title = self._title()

    def _events_of(self, record: Record) -> Iterator[Event]:
        kind = record.get("type")
        uuid = string(record, "uuid")
        self._describe(record, kind)
        if uuid:
            self._is_undone = uuid in self._undone
        if kind == "assistant":
            yield from self._reply.turn_to(string(record, "message", "id"))
        events = list(self._convert(record, kind))
        if self._is_undone:
            events = list(marked_undone(events, undone=True))
        yield from self._reply.hold(self._repeats.new(uuid, string(record, "parentUuid"), events))

    def _describe(self, record: Record, kind: object) -> None:
        setting = (record.get("cwd"), record.get("relocatedCwd"), record.get("gitBranch"))
        if setting != self._setting:  # nearly every record repeats it
            self._setting = setting
            self._note_setting(record)
        match kind:
            case "custom-title":
                self._titles["custom"] = string(record, "customTitle")
            case "ai-title":
                self._titles["ai"] = string(record, "aiTitle")
            case "summary":
                self._summaries[string(record, "leafUuid")] = string(record, "summary")

    def _note_setting(self, record: Record) -> None:
        self._chat.ran_in(string(record, "cwd"))
        self._chat.ran_in(string(record, "relocatedCwd"))
        branch = string(record, "gitBranch")
        if branch not in ("", "HEAD"):
            self._chat.branch = branch

    def _title(self) -> str | None:
        # Most summaries describe another session, which their leaf gives away.
        own = [text for leaf, text in self._summaries.items() if leaf in self._repeats.uuids]
        titles = [self._titles.get("custom"), self._titles.get("ai"), *reversed(own), self._chat.title]
        return next(filter(None, titles), None)

    def _convert(self, record: Record, kind: object) -> Iterable[Event]:
        at = moment(record.get("timestamp"))
        self._chat.started_at = self._chat.started_at or at
        match kind:
            case "assistant":
                return self._assistant(record, at)
            case "user":
                return self._user(record, at)
            case "attachment" if string(record, "attachment", "type") == "queued_command":
                return self._attached_prompt(record, at)
            case "queue-operation" if not self._chat.is_subagent:
                return self._queue.follow(record)
            case "system":
                return self._system(record, at)
        return ()

    def _assistant(self, record: Record, at: int | None) -> Iterator[Entry]:
        model = string(record, "message", "model")
        content = dig(record, "message", "content")
        if model == "<synthetic>" or record.get("isApiErrorMessage"):
            yield Entry(Role.SYSTEM, message_text(content), at, _entry_id(record))
            return
        self._chat.model = model or self._chat.model
        self._queue.agent_spoke()
        entries = []
        for index, block in enumerate(blocks(content)):
            entry_id = _entry_id(record, index)
            if block.get("type") in ("tool_use", "server_tool_use"):
                cwd = string(record, "cwd") or self._chat.cwd
                entries.append(self._tools.call(block, cwd, at, entry_id))
            elif thought := string(block, "thinking"):
                entries.append(Entry(Role.THINKING, thought, at, entry_id))
            elif text := block_text(block):
                entries.append(Entry(Role.ASSISTANT, text, at, entry_id))
        yield from self._reply.new_blocks(entries)

    def _user(self, record: Record, at: int | None) -> Iterator[Event]:
        saved = dig(record, "message", "content")
        others = []
        for index, block in enumerate(blocks(saved)):
            if block.get("type") == "tool_result":
                yield from self._tools.result(block, record, at, _entry_id(record, index))
            else:
                others.append(index)
        if others:
            entry = Entry(Role.SYSTEM, message_text(saved), at, _entry_id(record, others[0]))
            yield from self._user_text(entry, record)

    def _user_text(self, entry: Entry, record: Record) -> Iterator[Entry]:
        """Give the text of a user record its role."""
        if not entry.text:
            return
        words = self._typed(record, dig(record, "message", "content"))
        if record.get("isCompactSummary") or entry.text.startswith(_RECAP):
            entry.role = Role.SUMMARY
        elif record.get("planContent"):
            yield from carried_plan(entry)
            return
        elif words:
            yield from self._prompt(entry, words, string(record, "cwd"))
            return
        elif self._typed_run and entry.text.startswith(("<bash-stdout>", "<bash-stderr>")):
            self._note_output(entry)
        elif entry.text == _INTERRUPTED:
            self._reply.interrupt()
        yield entry

    def _typed(self, holder: Record, content: object) -> str:
        """The person's words in a record or an attachment."""
        if self._chat.is_subagent or is_from_client(holder):
            return ""
        return human_words(content)

    def _prompt(self, entry: Entry, words: str, cwd: str) -> Iterator[Entry]:
        is_run = entry.text.startswith("<bash-input>")
        entry.role = Role.USER
        entry.text = words
        if is_run:
            self._note_run(entry, cwd)
        if entry.id not in self._repeats.entry_ids:
            yield from self._queue.deliver(entry, attached=False)

    def _note_run(self, entry: Entry, cwd: str) -> None:
        entry.call = f"run:{entry.id or entry.at}"
        self._typed_run = entry.call
        describe_run(entry, self._chat, cwd)

    def _note_output(self, entry: Entry) -> None:
        """The client does not save the exit status of a command that the person typed."""
        entry.recast(Role.TOOL_RESULT)
        streams = (inside(tag, entry.text) for tag in ("bash-stdout", "bash-stderr"))
        entry.text = "\n".join(filter(None, streams))
        entry.tool = "Bash"
        entry.call = self._typed_run
        self._typed_run = ""

    def _attached_prompt(self, record: Record, at: int | None) -> Iterator[Entry]:
        attachment = mapping(record, "attachment")
        words = self._typed(attachment, attachment.get("prompt"))
        if words and string(attachment, "commandMode") in ("", "prompt"):
            yield from self._queue.deliver(Entry(Role.USER, words, at, _entry_id(record)), attached=True)
        else:
            yield Entry(Role.SYSTEM, message_text(attachment.get("prompt")), at, _entry_id(record))

    def _system(self, record: Record, at: int | None) -> Iterator[Entry]:
        text = string(record, "content")
        subtype = record.get("subtype")
        if subtype == "away_summary":
            yield Entry(Role.SUMMARY, text.removesuffix(_RECAP_ADVICE).rstrip(), at, _entry_id(record))
        elif subtype in ("local_command", "compact_boundary") and text:
            yield Entry(Role.SYSTEM, text, at, _entry_id(record))


def _entry_id(record: Record, block: int = 0) -> str | None:
    # A fork made through the SDK gives each copy a new uuid, and names the original.
    original = string(record, "forkedFrom", "messageUuid") if "forkedFrom" in record else ""
    uuid = original or string(record, "uuid")
    return f"{uuid}:{block}" if uuid else None
