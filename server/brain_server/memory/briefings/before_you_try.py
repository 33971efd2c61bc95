"""`before_you_try`: recorded dead ends, and what happened when sessions went that way."""

from brain_server.memory.briefing import Briefing
from brain_server.memory.briefings import anchors, session_items
from brain_server.memory.briefings.record_items import RecordItems
from brain_server.memory.currency import states_dead_end
from brain_server.memory.evidence import dead_ends, passages
from brain_server.memory.evidence.knowledge import Knowledge
from brain_sync.format.replies import Signal

_MOST_TRIED, _MOST_RELATED = 8, 3


def before_you_try(knowledge: Knowledge, approach: str) -> Briefing:
    briefing = Briefing("Before you try", "", knowledge.now, anchors.anchor(knowledge))
    items, recorded = RecordItems(knowledge, briefing), dead_ends.recorded_dead_ends(knowledge, approach)
    tried = list(filter(knowledge.stands, recorded.tried[: 3 * _MOST_TRIED]))
    tried.sort(key=lambda statement: knowledge.is_elsewhere(statement.record.project))
    for n, statement in enumerate(items.at_most(tried, _MOST_TRIED)):
        if items.add(briefing.section("Tried before: evidence, not a veto"), statement, n):
            briefing.signals.add(Signal.TRIED)
    for statement in filter(knowledge.stands, recorded.related[:_MOST_RELATED]):
        items.add(briefing.section("May be related"), statement, _MOST_TRIED)
    room = max(passages.ROOM // 2, passages.ROOM - sum(len(one.text) for one in items.shown))
    quoted = passages.from_any_repository(knowledge, approach, room)
    session_items.add_passages(knowledge, briefing, quoted, rank=_MOST_TRIED + 1)
    if any(states_dead_end(approach, passage.text) for passage in quoted):
        briefing.signals.add(Signal.TRIED)
    if any(map(knowledge.is_elsewhere, briefing.repositories)):
        briefing.signals.add(Signal.OTHER_PROJECT)
    briefing.if_empty("No dead end and no session on record bears on this, in any repository.")
    return briefing
