"""Which passages of sessions a briefing quotes."""

from collections.abc import Iterable
from dataclasses import replace

from brain_server.memory.currency import Verdict
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.outlines import is_request
from brain_server.memory.quoting import opening
from brain_server.search.passages import Passage
from brain_server.store.sessions import Filters
from brain_sync.format.sessions import Role

ROOM = 4_900  # characters; with Brain's own words, a briefing of some 1,400 tokens

_CANDIDATES, _ELSEWHERE = 40, 2
_SESSION_CHARS, _PASSAGE_CHARS = 130, 30  # what citing each one takes
_REACTIONS, _REACTION_CHARS = 2, 200
_LEAD_IN_CHARS = 110
_SPEAKING = (Role.USER, Role.ASSISTANT)
_WEAKEST, _LATER_SHARE = 0.25, 0.6  # of the best score


def bearing_on(
    knowledge: Knowledge, text: str, filters: Filters, room: int = ROOM, replaced: Iterable[Verdict] = ()
) -> list[Passage]:
    """Best first; none if nothing bears on the text. A value that a record `replaced` is not brought back."""
    answer = knowledge.searcher.passages(knowledge.view, text, filters, _CANDIDATES)
    current = [
        passage
        for passage in (answer.found if answer.bears else ())
        if passage.score >= _WEAKEST * answer.found[0].score
        if not _is_lead_in(passage)
        if not any(
            passage.entry.at < verdict.new.record.recorded_at and verdict.is_repeated_in(passage.text)
            for verdict in replaced
        )
    ]
    return _joined(_fitting(_with_latest_early(current), room))


def from_any_repository(knowledge: Knowledge, text: str, room: int = ROOM) -> list[Passage]:
    """The project's own come first, and others' only where they are among the best of all."""
    anywhere = bearing_on(knowledge, text, Filters(), room)
    if not knowledge.project:
        return anywhere
    elsewhere = [one for one in anywhere[: 2 * _ELSEWHERE] if one.session.repository != knowledge.project][
        :_ELSEWHERE
    ]
    room -= sum(len(one.text) + _SESSION_CHARS for one in elsewhere)
    return bearing_on(knowledge, text, Filters(knowledge.project), room) + elsewhere


def reactions(knowledge: Knowledge, found: list[Passage]) -> list[Passage]:
    """What the person said next, after the best of the agent's passages. "Still slow" shares no word with them."""
    shown, following = {(one.session.id, one.entry.seq) for one in found}, []
    for passage in [one for one in found if one.entry.role is Role.ASSISTANT][:_REACTIONS]:
        after = knowledge.view.sessions.transcript(passage.session.id, passage.entry.seq, 2, _SPEAKING)[1:]
        for entry in after:
            is_new = (entry.session_id, entry.seq) not in shown and not entry.is_traffic
            if (
                entry.role is Role.USER
                and is_new
                and is_request(entry)
                and (text := opening(entry.text, _REACTION_CHARS))
            ):
                shown.add((entry.session_id, entry.seq))
                following.append(replace(passage, entry=entry, start=0, end=len(text), text=text))
    return following


def _with_latest_early(found: list[Passage]) -> list[Passage]:
    """The best match is often the first attempt, so the last word on the matter must get its place too."""
    strong = [passage for passage in found if passage.score >= _LATER_SHARE * found[0].score]
    if not strong:
        return found
    latest = max(strong, key=lambda passage: passage.session.ended_at)
    return (
        found
        if latest in found[:3]
        else [*found[:3], latest, *(one for one in found[3:] if one is not latest)]
    )


def _is_lead_in(passage: Passage) -> bool:
    """As "Now update the handler:", which only announces a tool call."""
    text = passage.entry.text.rstrip()
    return passage.entry.role is Role.ASSISTANT and len(text) < _LEAD_IN_CHARS and text.endswith(":")


def _fitting(found: list[Passage], room: int) -> list[Passage]:
    chosen: list[Passage] = []
    for passage in found:
        is_cited = any(one.session.id == passage.session.id for one in chosen)
        if (cost := len(passage.text) + _PASSAGE_CHARS + (0 if is_cited else _SESSION_CHARS)) <= room:
            chosen.append(passage)
            room -= cost
    return chosen


def _joined(found: list[Passage]) -> list[Passage]:
    """Those that follow each other in one entry become one, in the place of the better."""
    runs: list[Passage] = []
    for passage in sorted(found, key=lambda one: (one.session.id, one.entry.seq, one.start)):
        last = runs[-1] if runs else None
        if last and (last.session.id, last.entry.seq, last.end) == (
            passage.session.id,
            passage.entry.seq,
            passage.start,
        ):
            runs[-1] = replace(
                last, end=passage.end, text=last.text + passage.text, score=max(last.score, passage.score)
            )
        else:
            runs.append(passage)
    return sorted(runs, key=lambda one: -one.score)
