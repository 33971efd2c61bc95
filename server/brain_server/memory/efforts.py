"""Work gathered by task: one line for each, with how it came out beneath it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from brain_server.memory.branches import Place
from brain_server.memory.briefing import Detail, Item, Section
from brain_server.memory.draft import Draft, cite
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.quoting import gist
from brain_server.memory.session_items import cite_session, kind_of, request_label
from brain_server.memory.statements import Part, Title
from brain_server.memory.transcripts import PLAN, is_scratch
from brain_server.store.records import StoredRecord
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format import times
from brain_sync.format.text import count

_RECENT_EFFORTS = 40  # of one repository; a session is not compared with older ones
_SAME_TITLE_WITHIN = 3 * times.DAY
_CARRIED_ON_WITHIN = 20 * times.SECOND  # an approved plan opens its own session at once
_MOST_PEOPLE = 3
_QUOTE_CHARS = 200

# A branch that is named for its work, as `dev`, `hotfix` and `release/v2` are not.
_NAMED_FOR_WORK = re.compile(r"(?!releases?\b|stable\b|v?\d{1,9}\.).{0,200}[/_-]")


@dataclass(eq=False)
class Effort:
    """One task, known from a checkpoint, from its sessions, or from both."""

    repository: str
    title: Title
    place: Place
    checkpoint: StoredRecord | None = None
    sessions: list[StoredSession] = field(default_factory=list)  # oldest first

    @property
    def last_at(self) -> int:
        """When it was last worked on."""
        recorded_at = self.checkpoint.recorded_at if self.checkpoint else 0
        return max([recorded_at, *(session.ended_at for session in self.sessions)])

    @property
    def size(self) -> int:
        """The entries of its sessions."""
        return sum(session.entry_count for session in self.sessions)

    @property
    def main_session(self) -> StoredSession:
        """The one that names it: the largest, by preference among those whose title was not cut short."""
        return max(self.sessions, key=lambda session: (not session.title.endswith("…"), session.entry_count))


def gather(knowledge: Knowledge, tasks: Iterable[StoredRecord], chats: list[StoredSession]) -> list[Effort]:
    """Takes one checkpoint of each task, and chats newest first. Gives the newest first."""
    grouping = _Grouping(knowledge)
    recorded: dict[str, list[Effort]] = defaultdict(list)
    for checkpoint in tasks:
        title = Title.of(checkpoint.content.task)
        effort = Effort(checkpoint.project, title, knowledge.places.of(checkpoint), checkpoint)
        recorded[checkpoint.project].append(effort)

    unrecorded: dict[str, list[Effort]] = defaultdict(list)
    for session in reversed(chats):
        repository = session.repository
        own = Effort(
            repository, Title.of(session.title), knowledge.places.of_session(session), None, [session]
        )
        known = [
            *recorded[repository][:_RECENT_EFFORTS],
            *reversed(unrecorded[repository][-_RECENT_EFFORTS:]),
        ]
        same = next((effort for effort in known if grouping.continues(own, effort)), None)
        if same:
            same.sessions.append(session)
        else:
            unrecorded[repository].append(own)

    efforts = [effort for found in (*recorded.values(), *unrecorded.values()) for effort in found]
    return sorted(efforts, key=lambda effort: -effort.last_at)


class _Grouping:
    """Sessions are put together only when they are surely one task. Two lines mislead less than a wrong one."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._paths: dict[int, set[str]] = {}

    def continues(self, new: Effort, known: Effort) -> bool:
        """Whether the one session of `new` is more work on the `known` task."""
        session = new.sessions[0]
        if new.title.tickets and known.title.tickets:
            return not new.title.tickets.isdisjoint(known.title.tickets)
        has_same_title = new.title.terms == known.title.terms
        if has_same_title and known.checkpoint:
            return True
        if new.place != known.place:
            return False
        if has_same_title and session.started_at - known.last_at <= _SAME_TITLE_WITHIN:
            return True
        if known.sessions and self._carries_out_plan_of(session, known.sessions[-1]):
            return True
        if not _NAMED_FOR_WORK.match(new.place.branch):
            return False
        if known.checkpoint:
            return True
        return any(self._edited(session) & self._edited(earlier) for earlier in known.sessions[:1])

    def _carries_out_plan_of(self, session: StoredSession, previous: StoredSession) -> bool:
        """Whether it opens with a plan, straight after a session that changed nothing itself."""
        is_straight_after = abs(session.started_at - previous.ended_at) <= _CARRIED_ON_WITHIN
        if session.owner != previous.owner or not is_straight_after or self._edited(previous):
            return False
        goal = self._knowledge.transcript(session).goal
        return goal is not None and goal.tool == PLAN

    def _edited(self, session: StoredSession) -> set[str]:
        if session.id not in self._paths:
            edits = self._knowledge.transcript(session).edits()
            self._paths[session.id] = {edit.path for edit in edits if not is_scratch(edit.path)}
        return self._paths[session.id]


class EffortLine:
    """An effort's line in a briefing, to which more can be added."""

    def __init__(self, draft: Draft, section: Section, effort: Effort, rank: int) -> None:
        self._draft = draft
        self._section = section
        self._effort = effort
        if effort.checkpoint:
            self.item = self._add_task(effort.checkpoint, rank)
        else:
            self.item = self._add_sessions(rank)

    def add_outcome(self) -> None:
        """Add its checkpoint's state, or else a line of how its last session ended."""
        knowledge = self._draft.knowledge
        checkpoint = self._effort.checkpoint
        if checkpoint:
            parts = Part.STATE if knowledge.tasks.is_open(checkpoint) else Part.STATE | Part.NEXT
            statements = knowledge.records.statements(checkpoint, parts)
            self._draft.add_standing(self._section, statements, self.item.rank + 2, self.item)
            return
        transcript = knowledge.transcript(self._effort.sessions[-1])
        turn = transcript.closing_turn()
        if turn.last_word:
            self.add_quote("Ended with", turn.last_word, turn.last_word.text, self.item.text)
        elif turn.request and turn.request != transcript.goal:
            # What the agent said before that may be just what the person objected to.
            label = request_label(turn.request, "Stopped mid-turn, after the request")
            self.add_quote(label, turn.request, turn.request.text, "")

    def add_quote(self, label: str, entry: StoredEntry, text: str, subject: str) -> None:
        """Add the line of some words from one of its sessions that is most on a subject."""
        session = next(session for session in self._effort.sessions if session.id == entry.session_id)
        source = replace(cite_session(self._draft, session, entry.seq, entry.at), details=(), extras=())
        quote = gist(text, _QUOTE_CHARS, subject)
        self._section.add(label, quote, source, self.item.rank + 2, kind_of(entry), self.item)

    def _add_task(self, checkpoint: StoredRecord, rank: int) -> Item:
        tasks = self._draft.knowledge.tasks
        tally = self._tally(checkpoint.author) if self._effort.sessions else []
        latest = tasks.latest(checkpoint)
        if latest is checkpoint:
            return self._draft.add_task_title(self._section, checkpoint, rank, *tally)
        # The period ended before the task did.
        since_then = "continued" if tasks.is_open(latest) else "closed"
        tally.append(Detail(f"{since_then} on {self._draft.day(tasks.last_moved_at(latest))}"))
        return self._section.add("Worked on", checkpoint.content.task, cite(checkpoint, tally), rank)

    def _add_sessions(self, rank: int) -> Item:
        session = self._effort.main_session
        source = cite_session(self._draft, session)
        if len(self._effort.sessions) > 1:
            source = replace(source, details=(*self._tally(session.owner), *source.details))
        extras = tuple(extra for extra in source.extras if extra.value)  # the label says if it has merged
        label = "Worked on" if self._effort.place.merged_at is None else "Merged"
        return self._section.add(label, session.title, replace(source, extras=extras), rank)

    def _tally(self, author: str) -> list[Detail]:
        sessions = self._effort.sessions
        others = sorted({session.owner for session in sessions} - {author})
        details = [Detail("with", name) for name in others[:_MOST_PEOPLE]]
        first_day = self._draft.day(sessions[0].started_at)
        return [*details, Detail(f"{count(len(sessions), 'session')} since {first_day}")]
