"""Which passages of sessions a briefing quotes."""

from collections.abc import Iterator
from dataclasses import replace

from brain_server.memory.currency.judging import Verdict
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.question import Question
from brain_server.memory.quoting import opening
from brain_server.memory.records.statements import Statement
from brain_server.search import words
from brain_server.search.passages import Passage, Passages
from brain_server.store.sessions import Filters
from brain_sync.format.sessions import Role

_ROOM = 4_800  # characters; with Brain's own words, a briefing of some 1,400 tokens
_CANDIDATES, _ELSEWHERE = 40, 2
_SESSION_CHARS, _PASSAGE_CHARS = 130, 30  # what citing each one takes
_ANSWERED, _RESPONSE_CHARS = 4, 250
_LEAD_IN_CHARS = 110
_KNOWN_WORDS = 2  # one word alone matches too much
_WEAKEST, _LATER_SHARE = 0.25, 0.6  # of the best score


def room_beside(shown: list[Statement]) -> int:
    return max(_ROOM // 2, _ROOM - sum(len(one.text) for one in shown))


def for_question(knowledge: Knowledge, asked: Question, room: int, ended: list[Verdict]) -> list[Passage]:
    """Best first; none if nothing bears on it. A value that a record `ended` is not brought back."""
    undated, period = Filters(knowledge.project), asked.period
    filters = replace(undated, since=period.since, until=period.until) if period else undated
    answer = _search(knowledge, asked.subject, filters)
    if not answer.bears and period:  # the time words may be incidental: "what is the limit today?"
        answer = _search(knowledge, asked.subject, filters := undated)
    if not answer.bears and asked.is_task and (known := _known_part(asked.subject, answer.unknown)):
        answer = _search(knowledge, known, filters)
    return _chosen(knowledge, answer, room, ended)


def from_any_repository(knowledge: Knowledge, text: str, room: int) -> list[Passage]:
    """The project's own come first, and others' only where they are among the best of all."""
    anywhere = _chosen(knowledge, _search(knowledge, text, Filters()), room, [])
    if not (project := knowledge.project):
        return anywhere
    elsewhere = [one for one in anywhere[: 2 * _ELSEWHERE] if one.session.repository != project][:_ELSEWHERE]
    room -= sum(len(one.text) + _SESSION_CHARS for one in elsewhere)
    return _chosen(knowledge, _search(knowledge, text, Filters(project)), room, []) + elsewhere


def _search(knowledge: Knowledge, text: str, filters: Filters) -> Passages:
    return knowledge.searcher.passages(knowledge.view, text, filters, _CANDIDATES)


def _chosen(knowledge: Knowledge, answer: Passages, room: int, ended: list[Verdict]) -> list[Passage]:
    def is_current(passage: Passage) -> bool:
        later = (verdict for verdict in ended if passage.entry.at < verdict.new.record.recorded_at)
        return not any(verdict.is_repeated_in(passage.text) for verdict in later)

    strong = (one for one in answer.found if answer.bears and one.score >= _WEAKEST * answer.found[0].score)
    found = [one for one in strong if is_current(one) and not _is_lead_in(one)]
    chosen = _joined(_fitting(_with_latest_early(found), room))
    return [*chosen, *filter(is_current, _responses(knowledge, chosen))]


def _known_part(task: str, unknown: frozenset[str]) -> str:
    """A task without the words that sessions lack, which name what is yet to be built. Empty if that is no help."""
    known = words.WORD.sub(lambda word: word[0] if unknown.isdisjoint(words.stems(word[0])) else "", task)
    telling = [word for word in words.WORD.findall(known) if word.lower() not in words.STOPWORDS]
    return known if unknown and len(telling) >= _KNOWN_WORDS else ""


def _responses(knowledge: Knowledge, found: list[Passage]) -> Iterator[Passage]:
    """What was said back, where one of the best passages is the last that is shown of its session.

    A request alone does not tell what happened, and "still slow" shares no word with what was tried.
    """
    latest = {one.session.id: one for one in sorted(found, key=_place)}
    for passage in (one for one in found[:_ANSWERED] if latest[one.session.id] is one):
        response = knowledge.transcript(passage.session).response_to(passage.entry)
        if response and (text := opening(response.text, _RESPONSE_CHARS)):
            yield replace(passage, entry=response, start=0, end=len(text), text=text)


def _place(passage: Passage) -> tuple[int, tuple[int, int], int]:
    return passage.session.id, passage.entry.order, passage.start


def _with_latest_early(found: list[Passage]) -> list[Passage]:
    """The best match is often the first attempt, so the last word on the matter must get its place too."""
    strong = [passage for passage in found if passage.score >= _LATER_SHARE * found[0].score]
    latest = max(strong, key=lambda passage: passage.session.ended_at, default=None)
    return found[:3] + sorted(found[3:], key=lambda passage: passage is not latest)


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
    for passage in sorted(found, key=_place):
        if runs and (*_place(last := runs[-1])[:2], last.end) == _place(passage):
            score = max(last.score, passage.score)
            runs[-1] = replace(last, end=passage.end, text=last.text + passage.text, score=score)
        else:
            runs.append(passage)
    return sorted(runs, key=lambda one: -one.score)
