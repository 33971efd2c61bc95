"""What is on record in one repository and still stands, however old: conflicts, decisions and dead ends."""

from brain_server.memory.briefing import Briefing
from brain_server.memory.draft import DISPUTED, Draft, cite, required
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import Part

_MOST_OF_A_KIND = 50
_NOTES_READ = 500  # of which a few report a dead end


def overview(knowledge: Knowledge, project: str) -> Briefing:
    """For a repository's page. It reads no session: what those teach is in the manual."""
    knowledge = knowledge.of(required(project, "project"))
    draft = Draft(knowledge, "What is on record in", knowledge.project)

    disputed = draft.section(DISPUTED)
    for _, new in knowledge.currency.conflicts([knowledge.project]):
        draft.add(disputed, new, 1)

    section = draft.section("Decisions")
    decisions = knowledge.newest(Part.DECISION, _MOST_OF_A_KIND + 1)
    for decision in filter(knowledge.stands, decisions[:_MOST_OF_A_KIND]):
        line = draft.add(section, decision, 2)
        if line:
            for old in dict.fromkeys(verdict.old for verdict in knowledge.currency.replaced_by(decision)):
                section.add("It replaced", old.text, cite(old.record), under=line)

    dead_ends = knowledge.dead_ends(Part.NOTE | Part.FACT, _NOTES_READ)
    draft.add_standing(draft.section("Dead ends"), dead_ends[:_MOST_OF_A_KIND], 3)
    if max(len(decisions), len(dead_ends)) > _MOST_OF_A_KIND:
        draft.say_partial(f"Only the latest {_MOST_OF_A_KIND} of each kind are shown.")
    return draft.finish()
