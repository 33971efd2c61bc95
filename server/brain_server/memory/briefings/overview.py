"""What stands in one repository, however old, for its page: conflicts, decisions and dead ends."""

from brain_server.memory.briefing import Briefing, Kind
from brain_server.memory.briefings.draft import DISPUTED, Draft, cite, required
from brain_server.memory.briefings.session_items import cite_session
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.transcripts import abandoned
from brain_server.memory.records.statements import Part
from brain_server.store.sessions import Filters

_MOST, _SESSIONS_READ, _MOST_PLANS = 50, 30, 12


def overview(knowledge: Knowledge, project: str) -> Briefing:
    knowledge = knowledge.of(required(project, "project"))
    draft, plans = Draft(knowledge, "What stands in", knowledge.project), set[str]()
    disputed, decisions, dead_ends = map(draft.section, (DISPUTED, "Decisions", "Dead ends"))
    for _, new in knowledge.currency.conflicts([knowledge.project]):
        draft.add(disputed, new, 1)
    for decision in filter(knowledge.stands, knowledge.newest(Part.DECISION, _MOST)):
        if line := draft.add(decisions, decision, 2):
            for old in dict.fromkeys(verdict.old for verdict in knowledge.currency.replaced_by(decision)):
                decisions.add("It replaced", old.text, cite(old.record), under=line)
    draft.add_standing(dead_ends, knowledge.dead_ends(Part.NOTE | Part.FACT, 10 * _MOST)[:_MOST], 3)
    chats = Filters(knowledge.project, include_subagents=False, include_documents=False)
    for session in knowledge.view.sessions.browse(chats, _SESSIONS_READ):
        for entry, title in knowledge.transcript(session).plans():
            if title not in plans and len(plans) < _MOST_PLANS:
                plans.add(title)
                source = cite_session(draft, session, entry.seq, entry.at)
                decisions.add("Approved plan, inferred", title, source, kind=Kind.MARKDOWN)
        for entry, sentence in abandoned(knowledge.transcript(session).replies()):
            source = cite_session(draft, session, entry.seq, entry.at)
            dead_ends.add("Agent said, inferred", sentence, source, kind=Kind.MARKDOWN)
    return draft.finish()
