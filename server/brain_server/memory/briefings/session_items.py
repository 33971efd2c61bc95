"""What sessions add to a briefing. It is marked as inferred, dated, and points at the entry that it quotes."""

from collections import defaultdict
from dataclasses import replace

from brain_server.memory.briefing import Briefing, Detail, Item, Kind, Section, Source
from brain_server.memory.briefings.record_items import list_of
from brain_server.memory.evidence import outlines
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.quoting import both_ends, first_words
from brain_server.search.passages import Passage
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import DOCUMENT, Role
from brain_sync.format.text import one_line

_SPEAKERS = {Role.USER: "User", Role.THINKING: "Agent thought", Role.SUMMARY: "Recap"}
_GOAL_CHARS, _REQUEST_CHARS, _REPLY_CHARS, _OUTPUT_CHARS = 1_300, 350, 2_000, 600


def source_of(knowledge: Knowledge, session: StoredSession, seq: int | None = None, at: int = 0) -> Source:
    details = [Detail("in", session.repository)] if session.repository != knowledge.project else []
    extras = [Detail("on", session.branch)] if session.branch else []
    if knowledge.places.at(session.repository, session.branch, session.ended_at).merged_at is not None:
        extras.append(Detail("merged"))
    return Source(
        session.owner,
        at or session.ended_at,
        session.public_id,
        seq,
        session.repository,
        (*details,),
        (*extras,),
    )


def section_of(
    knowledge: Knowledge,
    briefing: Briefing,
    heading: str,
    session: StoredSession,
    seq: int | None = None,
    at: int = 0,
) -> Section:
    """A section for one session's items. Its link opens the session at `seq`."""
    briefing.signals.add(Signal.INFERRED)
    return briefing.section(heading, session.title, source_of(knowledge, session, seq, at))


def quote(
    section: Section, label: str, entry: StoredEntry, text: str, rank: int, kind: Kind | None = None
) -> None:
    """Add an entry's words to its session's section."""
    source = section.source and replace(section.source, seq=entry.seq, at=entry.at, details=(), extras=())
    usual = Kind.WORDS if entry.role is Role.USER else Kind.MARKDOWN
    section.items.append(Item(label, text, source, rank, kind or usual))


def add_outline(knowledge: Knowledge, briefing: Briefing, outline: outlines.Outline, rank: int) -> None:
    """The goal, then the last requests and replies in the order they were made, then what is left open."""
    session, goal = outline.session, outline.goal
    section = section_of(knowledge, briefing, "Latest session, inferred", session)
    if goal:
        quote(section, "Goal", goal, first_words(goal.text, _GOAL_CHARS), rank)
    else:
        section.items.append(Item("Goal", session.title, rank=rank))
    for entry in sorted([*outline.requests, *outline.replies], key=lambda entry: entry.order):
        if entry in outline.requests:
            label = "Then asked" if entry.role is Role.USER else speaker(entry)
            lower = 1 if entry is outline.requests[-1] else 2
            quote(section, label, entry, first_words(entry.text, _REQUEST_CHARS), rank + lower)
        else:
            is_last = entry is outline.replies[-1]
            label = "Ended with" if is_last and not outline.is_unfinished else "Agent said"
            lower = 0 if is_last or entry == outline.report else 2
            quote(
                section,
                label,
                entry,
                both_ends(entry.text, _REPLY_CHARS) or first_words(entry.text, _REPLY_CHARS),
                rank + lower,
                Kind.CLOSING,
            )
    if run := outline.failed_run:
        output = run.result.text.strip()
        ending = (
            output if len(output) <= _OUTPUT_CHARS else "…\n" + output[-_OUTPUT_CHARS:].split("\n", 1)[-1]
        )
        quote(
            section,
            "The last run failed",
            run.result,
            f"$ {one_line(run.command, 160)}\n{ending}",
            rank + 1,
            Kind.CODE,
        )
    if outline.is_unfinished:
        section.items.append(Item("It stopped mid-turn, before the agent's last word", rank=rank + 1))
    if outline.edited:
        section.items.append(
            Item("Edited", list_of(outline.edited), rank=rank + 1 if len(outline.edited) < 4 else rank + 3)
        )


def add_passages(knowledge: Knowledge, briefing: Briefing, passages: list[Passage], rank: int) -> None:
    """They come best first, and are shown by session, oldest first, so that the reader sees what came later."""
    ranks = {id(passage): rank + n for n, passage in enumerate(passages)}
    by_session = defaultdict(list)
    for passage in sorted(passages, key=lambda one: (one.entry.at, one.entry.seq, one.start)):
        by_session[passage.session.id].append(passage)
    for found in by_session.values():
        session = found[0].session
        heading = "Document" if session.source == DOCUMENT else "Session, inferred"
        section = section_of(knowledge, briefing, heading, session, found[0].entry.seq, found[0].entry.at)
        for passage in found:
            label, text = speaker(passage.entry), passage.text
            if session.source == DOCUMENT:
                first_line = passage.entry.text.partition("\n")[0]
                is_headless = passage.start and first_line.startswith("#")
                label, text = "Section", f"{first_line}\n…\n{text}" if is_headless else text
            quote(section, label, passage.entry, text, ranks[id(passage)])
    if passages:
        briefing.remark(
            "Sessions are in order of time, and a later one may have gone another way. "
            "To read on, call `read_session` with the id, and the seq as `around`.",
            rank + len(passages),
            Kind.HINT,
        )


def speaker(entry: StoredEntry) -> str:
    return "Approved plan" if entry.tool == outlines.PLAN else _SPEAKERS.get(entry.role, "Agent")
