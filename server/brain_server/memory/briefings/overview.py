"""What stands in one repository, however old, for its page: conflicts, decisions and dead ends."""

from brain_server.memory.briefing import Briefing, Item, Kind
from brain_server.memory.briefings import session_items
from brain_server.memory.briefings.record_items import DISPUTED, RecordItems
from brain_server.memory.currency import is_dead_end
from brain_server.memory.evidence import outlines
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, order
from brain_server.store.sessions import Filters

_MOST, _DISPUTABLE, _SESSIONS_READ, _MOST_PLANS = 50, 200, 30, 12


def overview(knowledge: Knowledge) -> Briefing:
    briefing = Briefing("What stands in", knowledge.project, knowledge.now)
    items, shared, projects = RecordItems(knowledge, briefing), knowledge.records.shared, [knowledge.project]
    disputed, decisions, dead_ends = map(briefing.section, (DISPUTED, "Decisions", "Dead ends"))
    for _, new in knowledge.currency.conflicts(shared.newest(Scope(projects, Part.LASTING), _DISPUTABLE)):
        items.add(disputed, new, 1)
    for decision in filter(knowledge.stands, shared.newest(Scope(projects, Part.DECISION), _MOST)):
        if line := items.add(decisions, decision, 2):
            for old in {verdict.old: None for verdict in knowledge.currency.replaced_by(decision)}:
                decisions.items.append(Item("It replaced", old.text, items.source(old.record), under=line))
    reports = shared.newest(Scope(projects, Part.FAILED), _MOST)
    reports += filter(is_dead_end, shared.newest(Scope(projects, Part.NOTE | Part.FACT), 10 * _MOST))
    for statement in sorted(
        filter(knowledge.stands, reports), key=lambda one: order(one.record), reverse=True
    )[:_MOST]:
        items.add(dead_ends, statement, 3)
    sessions, plans = knowledge.view.sessions, set[str]()
    for session in sessions.browse(
        Filters(knowledge.project, include_subagents=False, include_documents=False), _SESSIONS_READ
    ):
        for entry, title in outlines.plans(sessions, session):
            if title not in plans and len(plans) < _MOST_PLANS:
                plans.add(title)
                source = session_items.source_of(knowledge, session, entry.seq, entry.at)
                decisions.items.append(Item("Approved plan, inferred", title, source, kind=Kind.MARKDOWN))
        for entry, sentence in outlines.abandoned(outlines.replies(sessions, session)):
            source = session_items.source_of(knowledge, session, entry.seq, entry.at)
            dead_ends.items.append(Item("Agent said, inferred", sentence, source, kind=Kind.MARKDOWN))
    return briefing
