"""A VS Code chat's files, its requests, and the subagents inside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from brain_sync.format.sessions import Role
from brain_sync.sources._disk import File, WholeFile
from brain_sync.sources._events import Event, conversation, marked_undone, stamped, with_unique_ids
from brain_sync.sources._json import file_records, sidecar
from brain_sync.sources._locations import location, roots, workspace_location
from brain_sync.sources._values import Record, mapping, mappings, moment, string
from brain_sync.sources.base import Chat, Damage, Entry
from brain_sync.sources.vscode._log import Log
from brain_sync.sources.vscode._replies import reply_events, subagents


class Copy(NamedTuple):
    """One file of a session. It is copied when a workspace is saved under a name, and when it is converted."""

    file: File

    @property
    def is_log(self) -> bool:
        return self.file.path.endswith(".jsonl")

    def folders(self) -> list[str]:
        return roots(workspace_location(Path(self.file.path).parents[1]))


@dataclass
class SessionFiles(WholeFile):
    session_id: str
    copies: list[Copy]  # the one that is read first

    @classmethod
    def of(cls, session_id: str, copies: list[Copy]) -> Self:
        copies = sorted(copies, key=lambda copy: (copy.is_log, copy.file.modified_ns), reverse=True)
        return cls(copies[0].file, session_id, copies)

    @property
    def stamp(self) -> str:
        return "|".join(copy.file.stamp for copy in self.copies)

    def read(self, damage: Damage) -> Iterator[Chat]:
        damage_before = damage.total()
        log = self._log(damage)
        chat = self._chat(log.document)
        chat.erases_undone = damage.total() == damage_before  # or a missing turn may only be unreadable
        turns = _turns(log)
        chat.events = conversation(with_unique_ids(event for turn in turns for event in turn.events(chat)))
        yield chat
        for turn in turns:
            yield from turn.subagents(chat)

    def _log(self, damage: Damage) -> Log:
        if self.copies[0].is_log:
            return Log(file_records(self.file.path, damage))
        return Log([{"kind": 0, "v": sidecar(Path(self.file.path), damage)}])

    def _chat(self, document: Record) -> Chat:
        folders = [folder for copy in self.copies for folder in copy.folders()]
        if folder := location(document.get("workingDirectory")):
            folders.insert(0, folder)
        origin = string(document, "repoData", "remoteUrl")
        has_one_folder = len(set(folders)) == 1  # or there is no telling which of them `repoData` describes
        chat = Chat(
            self.session_id,
            next(iter(folders), None),
            origin=origin if origin and has_one_folder else None,
            started_at=moment(document.get("creationDate")) or self.file.modified_at,
            title=string(document, "customTitle") or None,
            branch=string(document, "repoData", "localBranch") or None,
        )
        for folder in folders:
            chat.ran_in(folder)
        if not has_one_folder:
            chat.ran_in(None, origin)
        return chat


class _Turn(NamedTuple):
    request: Record
    is_undone: bool
    is_over: bool  # until then its reply is still arriving, and is rewritten as it does

    def events(self, chat: Chat) -> Iterator[Event]:
        chat.model = string(self.request, "modelId").removeprefix("copilot/") or chat.model
        events: list[Event] = [_prompt(self.request)]
        if self.is_over:
            events += reply_events(chat, self.request)
        return self._marked(events, string(self.request, "requestId"))

    def subagents(self, parent: Chat) -> Iterator[Chat]:
        if not self.is_over:
            return
        for chat, events in subagents(parent, self.request):
            chat.events = conversation(with_unique_ids(self._marked(events, chat.uuid)))
            yield chat

    def _marked(self, events: list[Event], name: str) -> Iterator[Event]:
        at = moment(self.request.get("timestamp"))
        return marked_undone(stamped(events, at, name), self.is_undone)


def _turns(log: Log) -> list[_Turn]:
    requests = log.requests()
    turns = []
    for request, is_removed in requests:
        is_last = request is requests[-1][0]
        is_over = is_removed or not is_last or isinstance(request.get("result"), dict)
        turns.append(_Turn(request, is_removed or _is_taken_back(request), is_over))
    return turns


def _is_taken_back(request: Record) -> bool:
    """Restoring a checkpoint marks the requests after it, and the next prompt removes them."""
    mark = mapping(request, "shouldBeRemovedOnSend")
    is_only_in_part = "afterUndoStop" in mark
    return bool(mark or request.get("isHidden")) and not is_only_in_part


def _prompt(request: Record) -> Entry:
    """The editor sends requests of its own, when a command ends or a button such as Continue is pressed."""
    is_typed = not (request.get("isSystemInitiated") or request.get("confirmation"))
    attachments = mappings(request, "variableData", "variables")
    lines = [string(request, "message", "text") or string(request, "message")]
    lines += ["[image]" for attachment in attachments if attachment.get("kind") == "image"]
    return Entry(Role.USER if is_typed else Role.SYSTEM, "\n".join(filter(None, lines)))
