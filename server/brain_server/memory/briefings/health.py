"""Scores how well a repository's memory would serve the next agent, and says what would raise it."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations, islice

from brain_server.memory.currency.failures import is_dead_end
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import Part, Scope, order, wording
from brain_server.memory.tasks import STALE_AFTER
from brain_server.store.records import StoredRecord
from brain_sync.format import times
from brain_sync.format.replies import Health, Tidying
from brain_sync.format.text import count, one_line

_WEEKS, _WEEK = 8, 7 * times.DAY
_FADES_OVER = 53 * times.DAY  # from stale to worthless
_ABANDONED_AFTER = 30 * times.DAY
_RECENT, _COMPARED, _MOST_TIDIED, _NEARLY_THE_SAME, _MOST_KEPT = 500, 200, 3, 0.8, 20_000
_PUBLISH = "Publish its sessions with `brain-sync`, so that briefings have transcripts to draw on."
_SETTLE = "Settle {}: `remember` what is true, with `supersedes`."


class _Holdings:
    """What the team's records of one repository come to. It holds no text, and changes only when they do."""

    def __init__(self, knowledge: Knowledge, project: str) -> None:
        snapshot = knowledge.records.shared.of(project)
        recent = snapshot.records[-_RECENT:]
        notes = knowledge.records.statements_in([one for one in recent if one.kind == "note"][-20:])
        failures = [one for one in recent if one.content.failed] + [n.record for n in notes if is_dead_end(n)]
        end = bisect_right(snapshot.checkpoints, (knowledge.now - _ABANDONED_AFTER + 1, 0), key=order)
        left = reversed(snapshot.checkpoints[max(0, end - _RECENT) : end])
        decisions = (one for one in recent if one.kind == "decision" or one.content.decisions)
        self.first_decision_at, self.first_dead_end_at = _first(decisions), _first(failures)
        self.first_fact_at = _first(one for one in recent if one.kind in ("fact", "person"))
        self.conflicts_at = [new.record.recorded_at for _, new in knowledge.currency.conflicts([project])]
        self.near_duplicates = list(islice(_near_duplicates(knowledge, project), _MOST_TIDIED))
        self.abandoned = [one.public_id for one in islice(knowledge.tasks.open(left), _MOST_TIDIED)]


class Scorer:
    """Keeps each repository's holdings for as long as they are true."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, _Holdings] = {}

    def of_each_repository(self, knowledge: Knowledge) -> list[Health]:
        """Of those that hold something, the least healthy first."""
        shared, scores = knowledge.records.shared, []
        sessions = knowledge.view.sessions.latest_by_week(knowledge.now, _WEEKS)
        if len(self._kept) > _MOST_KEPT:
            self._kept = {}
        for name in {*sessions, *(name for name in shared.projects if name and shared.of(name).records)}:
            key = (name, knowledge.records.version(name), times.day(knowledge.now), knowledge.places.version)
            held = self._kept.get(key) or self._kept.setdefault(key, _Holdings(knowledge, name))
            moments = (knowledge.now - weeks * _WEEK for weeks in reversed(range(_WEEKS)))
            weekly = [_score(knowledge, name, held, sessions.get(name, []), at) for at in moments]
            weekly[-1].trend, weekly[-1].tidy = [one.score for one in weekly], list(_tidying(knowledge, held))
            scores.append(weekly[-1])
        return sorted(scores, key=lambda one: (one.score, one.repository))


def _score(knowledge: Knowledge, project: str, held: _Holdings, sessions_at: list[int], at: int) -> Health:
    """As it was at a moment, going by what is on record today. `sessions_at` has the latest of each week."""
    snapshot = knowledge.records.shared.of(project)
    session_at = max((moment for moment in sessions_at if moment <= at), default=0)
    checkpoint_at, record_at = (_last(records, at) for records in (snapshot.checkpoints, snapshot.records))
    freshness = round(100 * min(1, max(0, 1 - (at - max(record_at, session_at) - STALE_AFTER) / _FADES_OVER)))
    gaps = [
        (25, session_at, _PUBLISH),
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
        advice.insert(0, _SETTLE.format(count(conflicts, "open conflict")))
    return Health(
        repository=project,
        score=max(0, round((freshness + coverage) / 2) - 10 * min(conflicts, 4)),
        freshness=freshness,
        coverage=coverage,
        open_conflicts=conflicts,
        advice=advice,
    )


def _tidying(knowledge: Knowledge, held: _Holdings) -> Iterator[Tidying]:
    for ids in held.near_duplicates:
        if record := knowledge.records.get(ids[0]):
            text = f"Two memories say nearly the same. Supersede one: {one_line(record.content.text, 100)}"
            yield Tidying(action="merge", record_ids=list(ids), text=text)
    for record in filter(None, map(knowledge.records.get, held.abandoned)):
        age, task = times.age(record.recorded_at, knowledge.now), one_line(record.content.task, 100)
        text = f"This task was last touched {age}. Take it up, or close it: {task}"
        yield Tidying(action="close", record_ids=[record.public_id], text=text)


def _near_duplicates(knowledge: Knowledge, project: str) -> Iterator[tuple[str, str]]:
    """Their ids. Two people's copies of one text are left alone, since they corroborate each other."""
    lasting = knowledge.records.shared.newest(Scope([project], Part.LASTING), _COMPARED)
    memories = [(one, frozenset(one.terms)) for one in lasting if one.record.kind != "checkpoint"]
    for (new, said), (old, held) in combinations(memories, 2):
        if (said <= held or held <= said) and len(said & held) >= _NEARLY_THE_SAME * max(len(said | held), 3):
            if any(term[0].isdigit() for term in said ^ held) or wording(new.text) == wording(old.text):
                continue
            if knowledge.stands(new) and knowledge.stands(old) and not knowledge.currency.rivals(new):
                yield new.record.public_id, old.record.public_id


def _first(records: Iterable[StoredRecord]) -> int:
    return min((record.recorded_at for record in records), default=times.LATEST)


def _last(records: Sequence[StoredRecord], at: int) -> int:
    end = bisect_right(records, (at + 1, 0), key=order)
    return records[end - 1].recorded_at if end else 0
