"""`hint`: what a hook tells an agent unasked, at a failed command, a prompt or a file's first touch.

A wrong hint costs attention in every session, so silence is the default. None of the text that it is given is kept.
"""

from dataclasses import replace
from typing import NamedTuple

from brain_server.memory import remedies
from brain_server.memory.answers import statements_about, statements_for_prompt
from brain_server.memory.briefing import Briefing, Kind
from brain_server.memory.draft import Draft
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.markdown import CHARS_PER_TOKEN, as_reply
from brain_server.memory.quoting import first_words, gist
from brain_server.memory.run_items import add_failure
from brain_server.memory.session_items import cite_session, kind_of, request_label
from brain_server.memory.statements import Part, Statement
from brain_server.memory.tasks import Progress
from brain_server.memory.transcripts import Transcript, Turn
from brain_server.search import words
from brain_server.search.finding.related import related_sessions
from brain_server.services.caller_services import Services
from brain_server.services.finding import check_query
from brain_server.store.sessions import Filters
from brain_server.tools.toolkit import Project, tool
from brain_sync.format.errors import InvalidError
from brain_sync.format.hints import MAX_HINT_CHARS, Hint
from brain_sync.format.replies import Signal

_MOST_STATEMENTS = 3
_MOST_SESSIONS = 2
_REQUEST_CHARS = 140
_OUTCOME_CHARS = 220
_READ_CHARS = 2_000  # of each request, to find the one that is most like the prompt
_HOW_TO_READ_ON = "`read_session` opens a session, with a seq as `around`."


class _Moment(NamedTuple):
    project: str
    branch: str
    prompt: str
    output: str
    file: str
    own_session: str
    told: frozenset[str]


@tool("What a hook tells an agent unasked. Its markdown is empty unless the match is strong.", listed=False)
def hint(
    services: Services,
    project: Project,
    prompt: str = "",
    output: str = "",
    command: str = "",
    file: str = "",
    branch: str = "",
    exclude_session: str = "",
    told: tuple[str, ...] = (),
) -> Hint:
    """`exclude_session` is the asking session, by its client's id. `told` has what earlier hints `cited` to it."""
    given = {name: text for name, text in (("prompt", prompt), ("output", output), ("file", file)) if text}
    if len(given) > 1 or not (given or command):
        raise InvalidError("hint takes one of prompt, output and file.")
    for name, text in (*given.items(), ("command", command)):
        if text.strip():
            check_query(services.settings, text, name)

    moment = _Moment(project, branch.strip(), prompt, output, file, exclude_session.strip(), frozenset(told))
    briefing = services.ask(_briefing, moment)
    if briefing.is_empty:
        return Hint(markdown="", signals=[Signal.NO_RECORD], anchor=briefing.anchor, cited=[])
    reply = as_reply(briefing, base_url="", budget=MAX_HINT_CHARS // CHARS_PER_TOKEN)  # links cost too much
    return Hint(markdown=reply.markdown, signals=reply.signals, anchor=reply.anchor, cited=_keys(briefing))


def _briefing(knowledge: Knowledge, moment: _Moment) -> Briefing:
    draft = Draft(replace(knowledge.of(moment.project), branch=moment.branch), "Hint")
    if moment.output.strip():
        _add_for_failure(draft, moment)
    elif moment.prompt.strip():
        _add_for_prompt(draft, moment)
    elif moment.file.strip():
        _add_for_file(draft, moment)
    if draft.is_empty:
        draft.signals.add(Signal.NO_RECORD)
    elif Signal.INFERRED in draft.signals:
        draft.remark(_HOW_TO_READ_ON, 0, Kind.HINT)
    return draft.finish()


def _family_of(knowledge: Knowledge, uuid: str) -> set[int]:
    """The ids of the asking session and its subagents, if they have been published."""
    sessions = knowledge.view.sessions
    named = sessions.with_uuid(uuid) if uuid else []
    return {member.id for session in named for member in (session, *sessions.subagents(session))}


def _add_for_failure(draft: Draft, moment: _Moment) -> None:
    knowledge = draft.knowledge
    failure = remedies.failure_in(knowledge, moment.output, _family_of(knowledge, moment.own_session))
    if failure and failure.key not in moment.told:
        add_failure(draft, draft.section(""), failure, 0)


def _add_for_prompt(draft: Draft, moment: _Moment) -> None:
    knowledge = draft.knowledge
    _add_statements(draft, "On record", statements_for_prompt(knowledge, moment.prompt), moment.told)
    own = _family_of(knowledge, moment.own_session)
    filters = Filters(knowledge.project, include_subagents=False, include_documents=False)
    with knowledge.searcher.looking(knowledge.view, filters) as look:
        related = related_sessions(replace(look, where=look.where.without(own)), moment.prompt)
    closest = [found.session_id for found in related[:_MOST_SESSIONS]]
    stored = knowledge.view.sessions.by_ids(closest)
    sessions = [stored[session_id] for session_id in closest if session_id in stored]
    for rank, session in enumerate(sessions, _MOST_STATEMENTS):
        if session.public_id not in moment.told:
            _add_related(draft, knowledge.transcript(session), moment.prompt, rank)


def _add_related(draft: Draft, transcript: Transcript, prompt: str, rank: int) -> None:
    """The session's title, and how its work on the prompt's subject came out."""
    session = transcript.session
    section = draft.section("Related work, inferred")
    closest = _closest_turn(transcript, prompt)
    start = closest.request.seq if closest and closest.request else None
    title = section.add(
        "Session", session.title, replace(cite_session(draft, session, start), extras=()), rank
    )
    stretch = closest.stretch() if closest else []
    if len(stretch) > 1 and (request := stretch[-1].request):
        source = cite_session(draft, session, request.seq, request.at)
        text = first_words(request.text, _REQUEST_CHARS)
        section.add(request_label(request, "User then said"), text, source, rank, kind_of(request), title)
    last_words = [turn.last_word for turn in stretch if turn.last_word]
    outcome = last_words[-1] if last_words else transcript.outcome()
    if outcome:
        source = cite_session(draft, session, outcome.seq, outcome.at)
        section.add(
            "Agent ended with", gist(outcome.text, _OUTCOME_CHARS, prompt), source, rank, Kind.MARKDOWN, title
        )


def _closest_turn(transcript: Transcript, prompt: str) -> Turn | None:
    """The turn whose request shares most words with the prompt, and of equals the last."""
    wanted = set(words.TELLING.analyze(prompt))

    def words_shared(turn: Turn) -> int:
        request = turn.request.text[:_READ_CHARS] if turn.request else ""
        return len(wanted.intersection(words.TELLING.analyze(request)))

    return max((turn for turn in reversed(transcript.turns) if turn.request), key=words_shared, default=None)


def _add_for_file(draft: Draft, moment: _Moment) -> None:
    knowledge = draft.knowledge
    found = [one for one in statements_about(knowledge, moment.file) if _is_worth_telling(knowledge, one)]
    found.sort(key=lambda statement: statement.record.recorded_at, reverse=True)
    _add_statements(draft, "On record about this file", found, moment.told)


def _is_worth_telling(knowledge: Knowledge, statement: Statement) -> bool:
    """Of a file: what lasts, and other people's open tasks. Notes of progress are not."""
    if statement.part is not Part.TASK:
        return knowledge.stands(statement) and statement.part in Part.DECISION | Part.FAILED | Part.FACT
    latest = knowledge.tasks.latest(statement.record)
    is_own = latest.author == knowledge.person(knowledge.view.caller.actor)
    return not is_own and latest is statement.record and knowledge.tasks.progress(latest) is Progress.OPEN


def _add_statements(draft: Draft, heading: str, statements: list[Statement], told: frozenset[str]) -> None:
    fresh = [statement for statement in statements if statement.record.public_id not in told]
    for rank, statement in enumerate(fresh[:_MOST_STATEMENTS]):
        if statement.part is Part.TASK:
            draft.add_task_title(draft.section(heading), statement.record, rank)
        else:
            draft.add(draft.section(heading), statement, rank)


def _keys(briefing: Briefing) -> list[str]:
    """One for each error, record and session that it tells of."""
    items = (item for section in briefing.sections for item in section.items if not item.under)
    sources = (item.source for item in items if item.source)
    return [source.failure_key or source.id for source in sources]
