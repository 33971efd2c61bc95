"""Which sessions a Copilot log holds: its own, and those of its subagents."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from brain_sync.sources._disk import File, WholeFile
from brain_sync.sources._events import Event, conversation, with_unique_ids
from brain_sync.sources._json import decode, file_records
from brain_sync.sources._values import Record, mapping, mappings, moment, string
from brain_sync.sources.base import Chat, Damage
from brain_sync.sources.copilot._session import Session, origin_of

# A value of several lines is a whole prompt, and is not wanted.
_FIELD = re.compile(r"^(\w{1,40}): ([^|>\s].*)", re.MULTILINE)


@dataclass
class EventLog(WholeFile):
    session_id: str
    description: File | None = None  # its `workspace.yaml`

    @property
    def stamp(self) -> str:
        return "+".join(file.stamp for file in (self.file, self.description) if file)

    def read(self, damage: Damage) -> Iterator[Chat]:
        fields = self._fields(damage)
        first = next(file_records(self.file.path, Damage()), {})
        context = mapping(first, "data", "context")
        parent = string(first, "data", "detachedFromSpawningParentSessionId")
        chat = Chat(
            self.session_id,
            string(context, "cwd") or fields.get("cwd"),
            origin=origin_of(context) or None,
            is_subagent=bool(parent),
            parent_uuid=parent or None,
            started_at=moment(first.get("timestamp")) or self.file.modified_at,
        )
        chat.ran_in(fields.get("cwd"))
        session = Session(chat)
        subagents = _Subagents(chat, session)
        chat.events = self._events(chat, session, subagents, fields, damage)
        yield chat
        # There are none if the caller passed over the session, whose folder and scope they share.
        yield from subagents.chats()

    def _events(
        self, chat: Chat, session: Session, subagents: "_Subagents", fields: dict[str, str], damage: Damage
    ) -> Iterator[Event]:
        damage_before = damage.total()
        records = subagents.set_aside(file_records(self.file.path, damage))
        yield from conversation(with_unique_ids(session.events(records)))
        chat.erases_undone = damage.total() == damage_before  # or a missing turn may only be unreadable
        name = fields.get("name") or fields.get("summary", "")
        if not session.first_prompt.startswith(name.rstrip(".…")):  # the name that it has at first
            chat.title = name

    def _fields(self, damage: Damage) -> dict[str, str]:
        if not self.description:
            return {}
        try:
            text = Path(self.description.path).read_text("utf-8-sig", errors="replace")
        except OSError:
            damage["file"] += 1
            return {}
        return {key: _unquoted(value.strip()) for key, value in _FIELD.findall(text)}


class _Subagents:
    """Their events stand among their parent's, and wait here for their turn."""

    def __init__(self, main: Chat, session: Session) -> None:
        self._main = main
        self._session = session
        self._chats: dict[str, Chat] = {}  # by agent
        self._records: dict[str, list[Record]] = {}
        self._started_by: dict[str, str] = {}  # each agent, by the call that started it
        self._callers: dict[str, str] = {}  # the uuid of the subagent that made a call

    def set_aside(self, records: Iterable[Record]) -> Iterator[Record]:
        """The main agent's records."""
        for record in records:
            call = _starting_call(record)
            agent = string(record, "agentId") or self._started_by.get(call, call)
            if not agent:
                yield record
                continue
            if agent not in self._chats:
                self._start(agent, call, record)
            self._records[agent].append(record)
            for request in mappings(record, "data", "toolRequests"):
                self._callers[string(request, "toolCallId")] = self._chats[agent].uuid

    def chats(self) -> Iterator[Chat]:
        for agent, chat in self._chats.items():
            chat.events = conversation(with_unique_ids(Session(chat).events(self._records[agent])))
            yield chat

    def _start(self, agent: str, call: str, record: Record) -> None:
        if call:
            self._started_by[call] = agent
        self._records[agent] = []
        self._chats[agent] = Chat(
            f"{agent}@{self._main.uuid}",
            self._session.cwd,
            origin=self._session.origin,
            is_subagent=True,
            parent_uuid=self._callers.get(call, self._main.uuid),
            parent_call=call or None,
            started_at=moment(record.get("timestamp")),
            title=string(record, "data", "agentDescription") or None,
            branch=self._main.branch,
        )


def _starting_call(record: Record) -> str:
    """For a subagent's record, the call that started that agent."""
    key = "toolCallId" if record.get("type") == "subagent.started" else "parentToolCallId"
    return string(record, "data", key)


def _unquoted(value: str) -> str:
    if value.startswith("'"):
        return value[1:].removesuffix("'").replace("''", "'")
    return string(decode(value)) if value.startswith('"') else value
