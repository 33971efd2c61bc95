"""`hint`: what a hook tells an agent unasked, at a failed command, a prompt or a file's first touch.

A wrong hint costs attention in every session, so silence is the default. None of the text that it is given is kept.
"""

from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from brain_server.memory import remedies
from brain_server.memory.briefing import Briefing, Kind
from brain_server.memory.draft import Draft
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.markdown import CHARS_PER_TOKEN, as_reply
from brain_server.memory.quoting import gist
from brain_server.memory.related import statements_about, statements_for_prompt
from brain_server.memory.run_items import add_failure
from brain_server.memory.session_items import cite_session, kind_of, request_label
from brain_server.memory.statements import Part, Statement
from brain_server.memory.tasks import Progress
from brain_server.memory.transcripts import Transcript, Turn
from brain_server.search import words
from brain_server.search.finding.related import related_sessions
from brain_server.services.caller_services import Services
from brain_server.services.finding import check_query
from brain_server.store.sessions import Filters, StoredEntry
from brain_server.tools.toolkit import Project, tool
from brain_sync.format.errors import InvalidError
from brain_sync.format.hints import MAX_HINT_CHARS, Hint
from brain_sync.format.replies import Signal
from brain_sync.format.text import one_line
from brain_sync.format.wrappers import split_wrapper

_MOST_STATEMENTS = 3
_MOST_SESSIONS = 2
_REQUEST_CHARS = 140
_OUTCOME_CHARS = 220
_READ_CHARS = 2_000  # of each request, to find the one that is most like the prompt
_TURNS_READ_ON = 3
_FEWEST_SHARED_WORDS = 2
_SHARE_OF_A_REPLY = 0.3  # of a later request's words must be on the subject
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

    _, request = split_wrapper(prompt)  # an app's own text is the same in every prompt
    moment = _Moment(project, branch.strip(), request, output, file, exclude_session.strip(), frozenset(told))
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
    for rank, session in enumerate(related[:_MOST_SESSIONS], _MOST_STATEMENTS):
        if session.public_id not in moment.told:
            _add_related(draft, knowledge.transcript(session), moment.prompt, rank)


def _add_related(draft: Draft, transcript: Transcript, prompt: str, rank: int) -> None:
    """The session's title, and how its work on the prompt's subject came out."""
    session = transcript.session
    turns = _turns_on_subject(transcript, prompt)
    section = draft.section("Related work, inferred")
    start = turns[0].request.seq if turns and turns[0].request else None
    briefly_cited = replace(cite_session(draft, session, start), extras=())
    title = section.add("Session", session.title, briefly_cited, rank)

    def quote(label: str, entry: StoredEntry, text: str) -> None:
        source = cite_session(draft, session, entry.seq, entry.at)
        section.add(label, text, source, rank, kind_of(entry), under=title)

    if not turns:
        return
    last = turns[-1]
    if len(turns) > 1 and last.request:
        label = request_label(last.request, "User later said")
        quote(label, last.request, one_line(last.request.text, _REQUEST_CHARS))
    # A turn that was interrupted, or that ended in a plan, has its outcome in the next.
    outcome = last.last_word or (last.next.last_word if last.next else None)
    if outcome:
        quote("Agent ended with", outcome, gist(outcome.text, _OUTCOME_CHARS))


def _turns_on_subject(transcript: Transcript, prompt: str) -> list[Turn]:
    """The turn whose request is most like the prompt, and the later ones that may have overruled it."""
    wanted = set(words.TELLING.analyze(prompt))
    asked = {turn: turn.prompt.text[:_READ_CHARS] for turn in transcript.turns if turn.prompt}
    stems = {turn: set(words.TELLING.analyze(text)) for turn, text in asked.items()}
    closest_first = sorted(stems, key=lambda turn: len(wanted & stems[turn]), reverse=True)
    closest = next((turn for turn in closest_first if turn.request), None)
    if closest is None:
        return []

    def is_on_subject(turn: Turn) -> bool:
        shared = wanted & stems[closest] & stems[turn]
        return len(shared) >= max(_FEWEST_SHARED_WORDS, _SHARE_OF_A_REPLY * len(stems[turn]))

    return [closest, *filter(is_on_subject, islice(closest.later_requests(), _TURNS_READ_ON))]


def _add_for_file(draft: Draft, moment: _Moment) -> None:
    knowledge = draft.knowledge
    found = [one for one in statements_about(knowledge, moment.file) if _is_worth_telling(knowledge, one)]
    found.sort(key=lambda statement: statement.record.recorded_at, reverse=True)
    _add_statements(draft, "On record about this file", found, moment.told)


def _is_worth_telling(knowledge: Knowledge, statement: Statement) -> bool:
    """Of a file: what lasts, and other people's open tasks. Notes of progress are not."""
    if statement.part is not Part.TASK:
        return knowledge.stands(statement) and statement.part in Part.LASTING | Part.FAILED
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
