"""Sessions gathered by task, so that many sessions on one task make one line."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.branches import Place
from brain_server.memory.records.titles import Title
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import StoredSession
from brain_sync.format import times

_RECENT_EFFORTS = 40  # of one repository; a session is not compared with older ones
_SAME_TASK_WITHIN = 3 * times.DAY
_CARRIED_ON_WITHIN = 20 * times.SECOND  # an approved plan opens its own session at once
# A branch that is named for its work, as `dev`, `hotfix` and `release/v2` are not.
_NAMED_FOR_WORK = re.compile(r"(?!releases?\b|stable\b|v?\d{1,9}\.).{0,200}[/_-]")


@dataclass(eq=False)
class Effort:
    """One task, known from its latest checkpoint, from its sessions, or from both."""

    repository: str
    title: Title
    place: Place
    checkpoint: StoredRecord | None = None
    sessions: list[StoredSession] = field(default_factory=list)  # oldest first

    @property
    def last_at(self) -> int:
        recorded_at = self.checkpoint.recorded_at if self.checkpoint else 0
        return max(recorded_at, self.place.merged_at or 0, *(session.ended_at for session in self.sessions))


def gather(knowledge: Knowledge, tasks: Iterable[StoredRecord], chats: list[StoredSession]) -> list[Effort]:
    """Takes the latest checkpoint of each task, and chats newest first. Gives the newest first."""
    efforts: dict[str, list[Effort]] = defaultdict(list)
    for latest in tasks:
        title = knowledge.records.snapshot(latest).titles[latest.id]
        efforts[latest.project].append(Effort(latest.project, title, knowledge.places.of(latest), latest))
    recorded = {repository: found[:_RECENT_EFFORTS] for repository, found in efforts.items()}
    for session in reversed(chats):
        repository, title = session.repository, Title.of(session.title)
        place = knowledge.places.of_session(session)
        known = (*recorded.get(repository, ()), *efforts[repository][: -_RECENT_EFFORTS - 1 : -1])
        if not (effort := next((one for one in known if _belongs(session, title, place, one)), None)):
            efforts[repository].append(effort := Effort(repository, title, place))
        effort.sessions.append(session)
    return sorted((one for found in efforts.values() for one in found), key=lambda one: -one.last_at)


def _belongs(session: StoredSession, title: Title, place: Place, effort: Effort) -> bool:
    if title.tickets and effort.title.tickets:
        return not title.tickets.isdisjoint(effort.title.tickets)
    if place == effort.place and _NAMED_FOR_WORK.match(place.branch):
        return True
    if title.terms == effort.title.terms and effort.checkpoint:
        return True
    if abs(session.started_at - effort.last_at) > _SAME_TASK_WITHIN:
        return False
    shared, fewest = len(title.terms & effort.title.terms), min(len(title.terms), len(effort.title.terms))
    if title.terms == effort.title.terms or shared >= max(2, 0.6 * fewest):
        return True
    own = (previous for previous in effort.sessions[-1:] if previous.owner == session.owner)
    return any(abs(session.started_at - previous.ended_at) <= _CARRIED_ON_WITHIN for previous in own)
