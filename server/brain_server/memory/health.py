"""Scores how well a repository's memory would serve the next agent, and says what would raise it."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import Part, Scope, order
from brain_server.memory.tasks import STALE_AFTER
from brain_server.store.records import StoredRecord
from brain_sync.format import times
from brain_sync.format.replies import Health, Tidying
from brain_sync.format.text import count, one_line

_WEEKS = 8
_WEEK = 7 * times.DAY
_FADES_OVER = 53 * times.DAY  # from stale to worthless
_ABANDONED_AFTER = 30 * times.DAY
_POINTS_FOR_A_CONFLICT = 10
_CONFLICTS_COUNTED = 4

_RECORDS_READ = 500
_NOTES_READ = 20
_MEMORIES_COMPARED = 200
_NEARLY_THE_SAME = 0.8  # the share of their terms that two memories have in common
_FEWEST_TERMS = 3
_MOST_TIDIED = 3
_QUOTED_CHARS = 100
_MOST_KEPT = 20_000

_PUBLISH = "Publish its sessions with `brain-sync`, so that briefings have transcripts to draw on."


class _Gap(NamedTuple):
    points: int
    is_filled: bool
    advice: str


class _Holdings:
    """What the team's records of one repository come to. It holds no text, and changes only when they do."""

    def __init__(self, knowledge: Knowledge, project: str) -> None:
        snapshot = knowledge.records.shared.of(project)
        recent = snapshot.records[-_RECORDS_READ:]
        notes = knowledge.records.shared.newest(Scope([project], Part.NOTE), _NOTES_READ)
        failures = [record for record in recent if record.content.failed]
        failures += [note.record for note in notes if note.is_dead_end]
        decisions = [record for record in recent if record.kind == "decision" or record.content.decisions]
        self.first_dead_end_at = _first(failures)
        self.first_decision_at = _first(decisions)
        self.first_fact_at = _first(record for record in recent if record.kind in ("fact", "person", "rule"))
        self.conflicts_at = [new.record.recorded_at for _, new in knowledge.currency.conflicts([project])]
        self.near_duplicates = list(islice(_near_duplicates(knowledge, project), _MOST_TIDIED))

        end = bisect_right(snapshot.checkpoints, (knowledge.now - _ABANDONED_AFTER + 1, 0), key=order)
        old = reversed(snapshot.checkpoints[max(0, end - _RECORDS_READ) : end])
        self.abandoned = [record.public_id for record in islice(knowledge.tasks.open(old), _MOST_TIDIED)]


class HealthScores:
    """Keeps each repository's holdings for as long as they are true."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, _Holdings] = {}

    def of_each_repository(self, knowledge: Knowledge) -> list[Health]:
        """Of those that hold something, the least healthy first."""
        shared = knowledge.records.shared
        sessions = knowledge.view.sessions.latest_by_week(knowledge.now, _WEEKS)
        with_records = (project for project in shared.projects if project and shared.of(project).records)
        moments = [knowledge.now - weeks * _WEEK for weeks in reversed(range(_WEEKS))]
        scores = []
        for project in {*sessions, *with_records}:
            held = self._holdings(knowledge, project)
            weekly = [_score(knowledge, project, held, sessions.get(project, []), at) for at in moments]
            today = weekly[-1]
            today.trend = [health.score for health in weekly]
            today.tidy = list(_tidying(knowledge, project, held))
            scores.append(today)
        return sorted(scores, key=lambda health: (health.score, health.repository))

    def _holdings(self, knowledge: Knowledge, project: str) -> _Holdings:
        if len(self._kept) > _MOST_KEPT:
            self._kept = {}
        position = knowledge.records.position([project, ""])
        day = times.day(knowledge.now)
        key = (project, knowledge.epoch, position, knowledge.places.version, knowledge.view.rights, day)
        return self._kept.get(key) or self._kept.setdefault(key, _Holdings(knowledge, project))


def _score(knowledge: Knowledge, project: str, held: _Holdings, sessions_at: list[int], at: int) -> Health:
    """As it was at a moment, going by what is on record today. `sessions_at` has the latest of each week."""
    snapshot = knowledge.records.shared.of(project)
    session_at = max((moment for moment in sessions_at if moment <= at), default=0)
    checkpoint_at = _last(snapshot.checkpoints, at)
    stale_for = at - max(_last(snapshot.records, at), session_at) - STALE_AFTER
    freshness = round(100 * min(1, max(0, 1 - stale_for / _FADES_OVER)))

    gaps = [
        _Gap(25, session_at > 0, _PUBLISH),
        _Gap(30, checkpoint_at > 0, "Leave a checkpoint when you stop work."),
        _Gap(20, held.first_decision_at <= at, "Record decisions with their reasons."),
        _Gap(15, held.first_dead_end_at <= at, "List what did not work in each checkpoint."),
        _Gap(10, held.first_fact_at <= at, "Record the facts that a newcomer would ask about."),
    ]
    coverage = sum(gap.points for gap in gaps if gap.is_filled)
    conflicts = sum(moment <= at for moment in held.conflicts_at)

    advice = []
    if conflicts:
        advice.append(
            f"Settle {count(conflicts, 'open conflict')}: record what is true, so that it supersedes the other side."
        )
    if checkpoint_at and at - checkpoint_at > STALE_AFTER:
        advice.append(f"The last checkpoint was {times.age(checkpoint_at, at)}. Leave a new one.")
    advice += [gap.advice for gap in gaps if not gap.is_filled]

    penalty = _POINTS_FOR_A_CONFLICT * min(conflicts, _CONFLICTS_COUNTED)
    return Health(
        repository=project,
        score=max(0, round((freshness + coverage) / 2) - penalty),
        freshness=freshness,
        coverage=coverage,
        open_conflicts=conflicts,
        advice=advice,
    )


def _tidying(knowledge: Knowledge, project: str, held: _Holdings) -> Iterator[Tidying]:
    snapshot = knowledge.records.shared.of(project)
    for ids in held.near_duplicates:
        memory = snapshot.get(ids[0])
        if memory:
            text = f"Two memories say nearly the same. Supersede one: {one_line(memory.content.text, _QUOTED_CHARS)}"
            yield Tidying(action="merge", record_ids=list(ids), text=text)
    for checkpoint in filter(None, map(snapshot.get, held.abandoned)):
        age = times.age(checkpoint.recorded_at, knowledge.now)
        task = one_line(checkpoint.content.task, _QUOTED_CHARS)
        text = f"This task was last touched {age}. Take it up, or close it: {task}"
        yield Tidying(action="close", record_ids=[checkpoint.public_id], text=text)


def _near_duplicates(knowledge: Knowledge, project: str) -> Iterator[tuple[str, str]]:
    """Their ids. Two people's copies of one text are left alone, since they corroborate each other."""
    lasting = knowledge.records.shared.newest(Scope([project], Part.LASTING), _MEMORIES_COMPARED)
    memories = [statement for statement in lasting if statement.record.kind != "checkpoint"]
    for new, old in combinations(memories, 2):
        if not (new.terms <= old.terms or old.terms <= new.terms):
            continue
        is_close = len(new.terms & old.terms) >= _NEARLY_THE_SAME * max(
            len(new.terms | old.terms), _FEWEST_TERMS
        )
        differs_in_a_number = any(term[0].isdigit() for term in new.terms ^ old.terms)
        if not is_close or differs_in_a_number or new.wording == old.wording:
            continue
        if knowledge.stands(new) and knowledge.stands(old) and not knowledge.currency.rivals(new):
            yield new.record.public_id, old.record.public_id


def _first(records: Iterable[StoredRecord]) -> int:
    return min((record.recorded_at for record in records), default=times.LATEST)


def _last(records: Sequence[StoredRecord], at: int) -> int:
    end = bisect_right(records, (at + 1, 0), key=order)
    return records[end - 1].recorded_at if end else 0
