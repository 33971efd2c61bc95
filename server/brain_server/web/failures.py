"""What the pages tell of an error that is on record."""

from brain_server.memory import remedies
from brain_server.memory.briefing import Briefing, Kind
from brain_server.memory.draft import Draft
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.run_items import add_known_error, told_of
from brain_server.memory.session_items import cite_session
from brain_server.store.sessions import Filters
from brain_server.web.markdown import without_marks


def known_error(knowledge: Knowledge, query: str, filters: Filters) -> Briefing:
    """What got past the error that a search holds."""
    draft = Draft(knowledge, "Search")
    add_known_error(draft, query, filters=filters)
    return draft.finish()


def failure_named(knowledge: Knowledge, repository: str, key: str) -> remedies.Failure | None:
    """The error that a link names."""
    return remedies.failure_with_key(knowledge.of(repository), key)


def times_hit(
    knowledge: Knowledge, repository: str, failure: remedies.Failure, start: int, limit: int
) -> Briefing:
    """A section for each time that the error was hit, newest first, with what followed."""
    knowledge = knowledge.of(repository)
    draft = Draft(knowledge, "Each time")
    for remedy in remedies.times_hit(knowledge, failure, start, limit):
        source = cite_session(draft, remedy.session, remedy.failure.seq, remedy.failure.at)
        section = draft.section("Hit by", without_marks(remedy.session.title), source)
        if remedy.command:
            section.add("Ran", remedy.command, source, kind=Kind.CODE)
        followed = list(told_of(draft, remedy))
        section.items += followed
        if not followed:
            section.add("Brain saw nothing that was done about it. The session has what came next.")
    return draft.finish()
