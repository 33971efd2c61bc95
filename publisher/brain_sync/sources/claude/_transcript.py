"""Which sessions a Claude Code file holds, and how they are related."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from brain_sync.format.sessions import entry_key
from brain_sync.sources._disk import WholeFile
from brain_sync.sources._events import Event, conversation, corrected
from brain_sync.sources._json import GrowingFile, file_records, sidecar
from brain_sync.sources._render import message_text
from brain_sync.sources._values import Record, blocks, dig, string
from brain_sync.sources.base import Chat, Damage, Entry
from brain_sync.sources.claude._rewinds import Rewinds
from brain_sync.sources.claude._session import Session
from brain_sync.sources.claude._spawns import find_spawn

AGENT_PREFIX = "agent-"

_TURNS = ("user", "assistant")
_REPLAYING_AGENTS = ("acompact", "aside_question")  # their files can open with the parent's history


@dataclass(slots=True)
class _Head:
    """What the first records of a file say."""

    cwd: str = ""
    session_id: str = ""
    forked_from: str = ""
    opening: str = ""
    replays_parent: bool = False


@dataclass
class SessionFile(WholeFile):
    session_folder: str = ""  # for a subagent that lies in its session's folder

    def read(self, damage: Damage) -> Iterator[Chat]:
        path = Path(self.file.path)
        if head := _read_head(path, damage):
            read = self._subagent if path.name.startswith(AGENT_PREFIX) else self._top_level
            yield from read(path, head, damage)

    def _top_level(self, path: Path, head: _Head, damage: Damage) -> Iterator[Chat]:
        origin = head.forked_from or head.session_id
        chat = Chat(
            path.stem,
            head.cwd or None,
            forked_from=origin if origin not in ("", path.stem) else None,
            opening=head.opening,
        )
        return _TopLevel(path, chat, self.file.modified_at).read(damage)

    def _subagent(self, path: Path, head: _Head, damage: Damage) -> Iterator[Chat]:
        agent = path.stem.removeprefix(AGENT_PREFIX)
        session = Path(self.session_folder).name or head.session_id
        # The id comes from the file's text, so it may name nothing outside the project's folder.
        folder = Path(self.session_folder or path.parent / (session if _is_name(session) else path.stem))
        meta = sidecar(path.with_suffix(".meta.json"), damage)
        spawner = string(meta, "parentAgentId")
        chat = Chat(
            _agent_uuid(agent, session or path.parent.name),
            head.cwd or string(meta, "worktreePath") or None,
            is_subagent=True,
            parent_uuid=_agent_uuid(spawner, session) if spawner else session or None,
            title=string(meta, "description") or None,
            parent_call=string(meta, "toolUseId") or None,
        )
        records = file_records(path, damage)
        if head.replays_parent or agent.startswith(_REPLAYING_AGENTS):
            records = _without_history(records, Path(f"{folder}.jsonl"))
        records = _unless_warm_up(records, may_be_greeting=not self.session_folder)
        yield _filled_subagent(chat, records, folder, self.file.modified_at)


class _TopLevel:
    """The reading of a session's own file. Once it has reached the end, it is a `Bookmark`."""

    def __init__(self, path: Path, chat: Chat, modified_at: int) -> None:
        self._file = GrowingFile(path)
        self._folder = path.with_suffix("")
        self._chat = chat
        self._modified_at = modified_at
        self._rewinds = Rewinds(path)
        self._undone: set[str] = set()
        self._session = Session(chat, self._folder / "tool-results", self._undone)
        self._sidechains = _Sidechains()
        self._last_given: Event | None = None

    def holds(self) -> bool:
        """A rewind changes entries that were already given."""
        return self._file.has_only_grown() and self._rewinds.undone() == self._undone

    def read(self, damage: Damage) -> Iterator[Chat]:
        chat = self._chat
        chat.events = self._events(damage)
        yield chat
        # There are none if the caller passed over the session, whose folder and scope they share.
        for agent, records in self._sidechains.records.items():
            child = Chat(_agent_uuid(agent, chat.uuid), chat.cwd, is_subagent=True, parent_uuid=chat.uuid)
            yield _filled_subagent(child, _unless_warm_up(records), self._folder, self._modified_at)

    def _events(self, damage: Damage) -> Iterator[Event]:
        if not self._last_given:
            self._undone.update(self._rewinds.undone())
        shared_rules = corrected if self._last_given else conversation
        for event in shared_rules(self._uncorrected()):
            self._last_given = event
            yield event
        damage.update(self._file.damage)
        self._chat.started_at = self._chat.started_at or self._modified_at

    def _uncorrected(self) -> Iterator[Event]:
        event = self._last_given
        for event in self._session.settled_events(self._sidechains.set_aside(self._file.records())):
            yield event
        # The rules that every agent shares may be holding events back, which a bookmark would lose.
        if self._chat.on_bookmark and event and event is self._last_given and self._session.can_carry_on:
            self._chat.on_bookmark(self)
        yield from self._session.closing_events()


def _filled_subagent(chat: Chat, records: Iterable[Record], folder: Path, modified_at: int) -> Chat:
    def events() -> Iterator[Event]:
        prompt = ""
        for event in conversation(Session(chat, folder / "tool-results").events(records)):
            if not prompt and isinstance(event, Entry):
                prompt = event.text
            yield event
        if not chat.parent_call:
            chat.parent_call, description = find_spawn(Path(f"{folder}.jsonl"), prompt)
            chat.title = chat.title or description
        chat.started_at = chat.started_at or modified_at

    chat.events = events()
    return chat


class _Sidechains:
    """Subagents that version 1 wrote into their parent's file. Their records wait here for their turn."""

    def __init__(self) -> None:
        self.records: dict[str, list[Record]] = {}
        self._chain_of: dict[str, str] = {}
        self._latest = ""

    def set_aside(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if record.get("isSidechain") is True:
                self._add(record)
            else:
                yield record

    def _add(self, record: Record) -> None:
        uuid = string(record, "uuid")
        parent = string(record, "parentUuid") or string(record, "logicalParentUuid")
        agent = string(record, "agentId")
        name = self._chain_of.get(agent or parent)
        if not name and parent and not agent and not _prompt(record):
            name = self._latest  # its parent's line was damaged
        name = name or uuid or "sidechain"
        self._latest = name
        self._chain_of.update({key: name for key in (uuid, agent) if key})
        self.records.setdefault(name, []).append(record)


def _read_head(path: Path, damage: Damage) -> _Head | None:
    """Read as far as the first turn and folder. A file with no turn is not a session."""
    head = _Head()
    has_turn = False
    passed_over = Damage()
    for record in file_records(path, passed_over):
        head.cwd = head.cwd or string(record, "cwd") or string(record, "relocatedCwd")
        head.forked_from = (
            head.forked_from or string(record, "forkedFrom", "sessionId") or string(record, "parentSessionId")
        )
        if record.get("type") in _TURNS and not has_turn:
            has_turn = True
            head.session_id = string(record, "sessionId")
            head.opening = _identity(record)
            head.replays_parent = record.get("isSidechain") is False or bool(head.forked_from)
        if has_turn and head.cwd:
            break
    if not has_turn:
        damage.update(passed_over)
    return head if has_turn else None


def _identity(turn: Record) -> str:
    """A hash of what a copy of the turn keeps. Without a uuid, two sessions could well begin alike."""
    uuid = string(turn, "uuid")
    text = message_text(dig(turn, "message", "content"))
    return uuid and f"{entry_key(f'{uuid} {text}'):x}"


def project_name(folder: str) -> str:
    """The name under `projects` that the client gives a working folder."""
    return re.sub(r"[^A-Za-z0-9]", "-", folder)


def _agent_uuid(agent: str, session: str) -> str:
    """An agent's id is short, and unique only within its session."""
    return f"{agent}@{session}"


def _is_name(text: str) -> bool:
    return text.replace("-", "").replace("_", "").isalnum() and len(text) < 200


def _prompt(record: Record) -> str:
    return message_text(dig(record, "message", "content")) if record.get("type") == "user" else ""


def _without_history(records: Iterable[Record], parent: Path) -> Iterator[Record]:
    inherited: set[str] = set()
    if parent.is_file():
        inherited = {string(record, "uuid") for record in file_records(parent, Damage())} - {""}
    yield from (record for record in records if string(record, "uuid") not in inherited)


def _unless_warm_up(records: Iterable[Record], *, may_be_greeting: bool = False) -> Iterator[Record]:
    """At start-up the client primes agents. Some versions saved the prompt, others just the greeting."""
    rest = iter(records)
    opening: list[Record] = []
    replies: set[str] = set()
    for record in rest:
        opening.append(record)
        if record.get("type") not in _TURNS:
            continue
        if not replies and _prompt(record).strip() == "Warmup":
            return
        replies.add(string(record, "message", "id"))
        calls = any(block.get("type") == "tool_use" for block in blocks(dig(record, "message", "content")))
        if not may_be_greeting or record["type"] == "user" or calls or len(replies) > 1:
            yield from chain(opening, rest)
