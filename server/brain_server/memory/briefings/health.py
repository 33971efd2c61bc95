"""Scores how well a repository's memory would serve the next agent, and says what would raise it."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from brain_server.memory.briefings.record_items import STALE_AFTER
from brain_server.memory.currency import is_dead_end
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, order
from brain_server.store.records import StoredRecord
from brain_sync.format import times
from brain_sync.format.replies import Health, Tidying
from brain_sync.format.text import count, one_line

WEEKS = 8

_WEEK = 7 * times.DAY
_FADES_OVER = 53 * times.DAY  # from stale to worthless
_ABANDONED_AFTER = 30 * times.DAY
_RECENT, _DISPUTABLE, _MOST_TIDIED, _NEARLY_THE_SAME = 500, 200, 3, 0.8


class Holdings(NamedTuple):
    """What the team's records of one repository come to. It holds no text, and changes only when they do."""

    first_decision_at: int
    first_dead_end_at: int
    first_fact_at: int
    conflicts_at: list[int]  # when each one that is still open began
    near_duplicates: list[tuple[str, str]]  # record ids
    abandoned: list[str]


def holdings(knowledge: Knowledge, project: str) -> Holdings:
    shared = knowledge.records.shared
    snapshot, lasting = shared.of(project), shared.newest(Scope([project], Part.LASTING), _DISPUTABLE)
    recent = snapshot.records[-_RECENT:]
    notes = [record for record in recent if record.kind == "note"][-20:]
    failures = [one for one in recent if one.content.failed]
    failures += [note for note in notes if is_dead_end(knowledge.records.statements(note)[0])]
    left = _until(snapshot.checkpoints, knowledge.now - _ABANDONED_AFTER)[: -_RECENT - 1 : -1]
    return Holdings(
        first_decision_at=_first([one for one in recent if one.kind == "decision" or one.content.decisions]),
        first_dead_end_at=_first(failures),
        first_fact_at=_first([one for one in recent if one.kind in ("fact", "person")]),
        conflicts_at=[new.record.recorded_at for _, new in knowledge.currency.conflicts(lasting)],
        near_duplicates=_near_duplicates(
            knowledge, [one for one in lasting if one.record.kind != "checkpoint"]
        ),
        abandoned=[one.public_id for one in islice(knowledge.tasks.open(left), _MOST_TIDIED)],
    )


def health(knowledge: Knowledge, project: str, held: Holdings, sessions_ended_at: list[int]) -> Health:
    """`sessions_ended_at` has the latest session of each recent week, and of the time before them."""
    *past, present = (
        _score(knowledge, project, held, sessions_ended_at, knowledge.now - weeks * _WEEK)
        for weeks in reversed(range(WEEKS))
    )
    present.trend = [one.score for one in (*past, present)]
    for ids in held.near_duplicates:
        if record := knowledge.records.get(ids[0]):
            text = f"Two memories say nearly the same. Supersede one: {one_line(record.content.text, 100)}"
            present.tidy.append(Tidying(action="merge", record_ids=list(ids), text=text))
    for record in filter(None, map(knowledge.records.get, held.abandoned)):
        age = times.age(record.recorded_at, knowledge.now)
        text = (
            f"This task was last touched {age}. Take it up, or close it: {one_line(record.content.task, 100)}"
        )
        present.tidy.append(Tidying(action="close", record_ids=[record.public_id], text=text))
    return present


def _score(
    knowledge: Knowledge, project: str, held: Holdings, sessions_ended_at: list[int], at: int
) -> Health:
    """As it was at a moment, going by what is on record today."""
    snapshot = knowledge.records.shared.of(project)
    session_at = max((moment for moment in sessions_ended_at if moment <= at), default=0)
    checkpoint_at, record_at = (_last(records, at) for records in (snapshot.checkpoints, snapshot.records))
    freshness = round(100 * min(1, max(0, 1 - (at - max(record_at, session_at) - STALE_AFTER) / _FADES_OVER)))
    gaps = [
        (
            25,
            session_at,
            "Publish its sessions with `brain-sync`, so that briefings have transcripts to draw on.",
        ),
        (30, checkpoint_at, "Leave a `checkpoint` when you stop work."),
        (20, held.first_decision_at <= at, "Record decisions with their reasons."),
        (15, held.first_dead_end_at <= at, "List what did not work under a checkpoint's `failed`."),
        (10, held.first_fact_at <= at, "`remember` the facts that a newcomer would ask about."),
    ]
    coverage = sum(points for points, present, _ in gaps if present)
    advice = [remedy for _, present, remedy in gaps if not present]
    if checkpoint_at and at - checkpoint_at > STALE_AFTER:
        advice.insert(0, f"The last checkpoint was {times.age(checkpoint_at, at)}. Leave a new one.")
    if conflicts := sum(moment <= at for moment in held.conflicts_at):
        advice.insert(
            0, f"Settle {count(conflicts, 'open conflict')}: `remember` what is true, with `supersedes`."
        )
    return Health(
        repository=project,
        score=max(0, round((freshness + coverage) / 2) - 10 * min(conflicts, 4)),
        freshness=freshness,
        coverage=coverage,
        open_conflicts=conflicts,
        advice=advice,
    )


def _near_duplicates(knowledge: Knowledge, memories: list[Statement]) -> list[tuple[str, str]]:
    """Two people's copies of one text are left alone, since they corroborate each other."""
    said = [frozenset(memory.terms) for memory in memories]
    pairs = (
        (new, old)
        for n, new in enumerate(memories)
        for old, terms in zip(memories[n + 1 :], said[n + 1 :], strict=True)
        if len(said[n] & terms) >= _NEARLY_THE_SAME * max(len(said[n]), len(terms), 3)
        if not any(term[0].isdigit() for term in said[n] ^ terms) and (said[n] <= terms or terms <= said[n])
        if old.record not in knowledge.records.snapshot(new.record).same_wording(new.record)
    )
    standing = (
        pair for pair in pairs if all(map(knowledge.stands, pair)) and not knowledge.currency.rivals(pair[0])
    )
    return [(new.record.public_id, old.record.public_id) for new, old in islice(standing, _MOST_TIDIED)]


def _first(records: list[StoredRecord]) -> int:
    return min((record.recorded_at for record in records), default=times.LATEST)


def _until(records: Sequence[StoredRecord], at: int) -> Sequence[StoredRecord]:
    return records[: bisect_right(records, (at + 1, 0), key=order)]


def _last(records: Sequence[StoredRecord], at: int) -> int:
    end = bisect_right(records, (at + 1, 0), key=order)
    return records[end - 1].recorded_at if end else 0
