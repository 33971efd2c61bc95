"""Scores how well a repository's memory would serve the next agent, and says what would raise it."""

from typing import NamedTuple

from brain_server.memory import overview
from brain_server.memory.briefings.citing import STALE_AFTER
from brain_server.memory.ledger import View
from brain_server.store.sessions import Tally
from brain_sync.format import times
from brain_sync.format.replies import Health
from brain_sync.format.text import count

_FADES_OVER = 53 * times.DAY  # from stale to worthless
_RECENT = 500


class Holdings(NamedTuple):
    """What the team's records of one repository come to. It changes only when they do."""

    last_record_at: int
    last_checkpoint_at: int
    has_decisions: bool
    has_dead_ends: bool
    has_facts: bool
    open_conflicts: int


def holdings(view: View, project: str) -> Holdings:
    recent = view.team.shelf.timeline(project)[-_RECENT:]
    checkpoints = view.team.shelf.tasks[project].checkpoints
    notes = [record for record in recent if record.kind == "note"][-20:]
    return Holdings(
        last_record_at=recent[-1].recorded_at if recent else 0,
        last_checkpoint_at=checkpoints[-1].recorded_at if checkpoints else 0,
        has_decisions=any(record.kind == "decision" or record.content.decisions for record in recent),
        has_dead_ends=any(r.content.failed for r in recent)
        or any(view.items(r)[0].is_dead_end for r in notes),
        has_facts=any(record.kind in ("fact", "person") for record in recent),
        open_conflicts=len(overview.conflicts(view, project)),
    )


def score(repository: str, held: Holdings, sessions: Tally | None, now: int) -> Health:
    latest = max(held.last_record_at, sessions.ended_at if sessions else 0)
    freshness = round(100 * min(1, max(0, 1 - (now - latest - STALE_AFTER) / _FADES_OVER)))
    gaps = [
        (
            25,
            sessions,
            "Publish its sessions with `brain-sync`, so that briefings have transcripts to draw on.",
        ),
        (30, held.last_checkpoint_at, "Leave a `checkpoint` when you stop work."),
        (20, held.has_decisions, "Record decisions with their reasons."),
        (15, held.has_dead_ends, "List what did not work under a checkpoint's `failed`."),
        (10, held.has_facts, "`remember` the facts that a newcomer would ask about."),
    ]
    coverage = sum(points for points, present, _ in gaps if present)
    advice = [remedy for _, present, remedy in gaps if not present]
    if held.last_checkpoint_at and now - held.last_checkpoint_at > STALE_AFTER:
        advice.insert(
            0, f"The last checkpoint was {times.age(held.last_checkpoint_at, now)}. Leave a new one."
        )
    if held.open_conflicts:
        advice.insert(
            0,
            f"Settle {count(held.open_conflicts, 'open conflict')}: `remember` what is true, with `supersedes`.",
        )
    return Health(
        repository=repository,
        score=max(0, round((freshness + coverage) / 2) - 10 * min(held.open_conflicts, 4)),
        freshness=freshness,
        coverage=coverage,
        open_conflicts=held.open_conflicts,
        advice=advice,
    )
