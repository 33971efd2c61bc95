"""`about`: a person, or a service, library, ticket or file."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import islice

from brain_server.memory.briefing import Briefing, Kind
from brain_server.memory.briefings.digest import Work
from brain_server.memory.briefings.draft import Draft, cite, required
from brain_server.memory.briefings.effort_items import EffortLine
from brain_server.memory.briefings.session_items import add_passages, cite_session, speaker
from brain_server.memory.briefings.why import add_reasons
from brain_server.memory.evidence import files, names
from brain_server.memory.evidence.efforts import Effort, gather
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.evidence.transcripts import gist
from brain_server.memory.quoting import telling_lines
from brain_server.memory.records.listing import Wanted
from brain_server.memory.records.statements import Part, Scope, Statement, newest_first, tag_key
from brain_server.memory.records.tasks import names_person
from brain_server.memory.terms import terms
from brain_server.search.passages import Passage
from brain_server.store.sessions import Filters, StoredSession
from brain_sync.format.errors import InvalidError
from brain_sync.format.paths import segments
from brain_sync.format.sessions import DOCUMENT

_STATEMENTS_READ, _PASSAGES_READ, _SESSIONS_READ = 200, 150, 200
_MOST_STATEMENTS, _MOST_PEOPLE, _MOST_EFFORTS, _MOST_NAMES = 24, 8, 12, 12
_MOST_DOCUMENT_PASSAGES, _LONGEST_NAME = 4, 200


def about(knowledge: Knowledge, name: str, project: str = "") -> Briefing:
    knowledge, name = knowledge.of(project), required(name, "name").strip()
    if len(name) > _LONGEST_NAME:
        raise InvalidError(f"A name is at most {_LONGEST_NAME} characters. For a question, use `recall`.")
    draft = Draft(knowledge, "About", name)
    people, paths = _people_called(knowledge, name), _files_called(knowledge, name)
    if len(choices := people or list(paths)) > 1:
        _add_names(draft, "That could mean any of these. Ask about one", choices[:_MOST_NAMES])
    elif people:
        _about_person(draft, people[0])
    elif names.key(name):
        _about_thing(draft, name, next(iter(paths.values()), []))
    return draft.finish("No record or session names this. `search` also finds what is only like it.")


def _about_person(draft: Draft, login: str) -> None:
    knowledge, first_name = draft.knowledge, login.removeprefix("workload:").partition("@")[0]
    draft.subject, section = login, draft.section("On record")
    found = [one for one in _statements_naming(knowledge, first_name) if one.part in Part.LASTING]
    for statement in draft.at_most(found, _MOST_PEOPLE):
        draft.add(section, statement, 2)
    work = Work(draft, Wanted(person=login))
    work.add_news(_MOST_EFFORTS)
    work.add_open(_MOST_PEOPLE)
    work.add_details()
    theirs = Filters(knowledge.project, login, include_subagents=False)
    draft.activity = [session.ended_at for session in knowledge.view.sessions.browse(theirs, _SESSIONS_READ)]
    texts = [(item, item.text) for section in draft.sections for item in section.items]
    _add_names(draft, "Names in their work", names.named_with(first_name, texts, _MOST_NAMES))


def _about_thing(draft: Draft, name: str, editors: list[StoredSession]) -> None:
    knowledge, spelling = draft.knowledge, names.spelled_in(name)
    found = _statements_naming(knowledge, name)
    found += files.statements_about(knowledge, name) if "." in name else []
    found = list(filter(knowledge.stands, islice(dict.fromkeys(found), 2 * _MOST_STATEMENTS)))
    mentions = knowledge.searcher.mentions(knowledge.view, name, Filters(knowledge.project), _PASSAGES_READ)
    mentions = [passage for passage in mentions if spelling.search(passage.text)]
    sessions = _top_level(knowledge, [*editors, *(passage.session for passage in mentions)])
    draft.activity = [session.ended_at for session in sessions]
    add_reasons(draft, draft.at_most(found, _MOST_STATEMENTS), rank=1)
    _add_people(draft, sessions, found)
    _add_work(draft, gather(knowledge, [], sessions), mentions, editors)
    documents = [passage for passage in mentions if passage.session.source == DOCUMENT]
    add_passages(draft, documents[:_MOST_DOCUMENT_PASSAGES], rank=2)
    texts: list[tuple[Hashable, str]] = [(passage.session.id, passage.text) for passage in mentions]
    texts += [(one.record.public_id, knowledge.currency.of(one).text) for one in found]
    tags = [tag for one in found for tag in one.record.content.tags if names.key(tag) != names.key(name)]
    neighbours = [*names.named_with(name, texts, _MOST_NAMES), *list(dict.fromkeys(tags))[:4]]
    _add_names(draft, "Named with it", {names.key(one): one for one in neighbours}.values())


def _add_work(draft: Draft, work: list[Effort], found: list[Passage], editors: list[StoredSession]) -> None:
    """The tasks that are most about it. One with it in its title tells its outcome; others, what they said."""
    spelling = names.spelled_in(draft.subject)
    central = {one for one in work if any(spelling.search(s.title) or s in editors for s in one.sessions)}
    said = {one: [p for s in one.sessions for p in found if p.session.id == s.id] for one in work}
    weights = {one: (one in central, sum(len(spelling.findall(p.text)) for p in said[one])) for one in work}
    chosen = sorted(work, key=weights.__getitem__, reverse=True)[:_MOST_EFFORTS]
    for effort in (one for one in work if one in chosen):
        line = EffortLine(draft, draft.section("Sessions on it, newest first"), effort, 3)
        rows = ((one.entry, row) for one in said[effort] for row in telling_lines(one.text))
        if effort in central:
            line.add_outcome()
        elif best := gist((row for row in rows if spelling.search(row[1])), effort.title.terms):
            line.add_quote(speaker(best[0]), *best, 2)


def _people_called(knowledge: Knowledge, name: str) -> list[str]:
    """The logins that have published or recorded something that the caller can see."""
    view, spelled = knowledge.view, knowledge.person(name)
    logins = view.names.people_matching(spelled)
    owners = [one for one in logins if view.sessions.browse(Filters(person=one), 1)]
    authors = (one for snapshot in knowledge.records.shared.snapshots() for one in snapshot.authors)
    return sorted({*map(knowledge.person, owners), *(one for one in authors if names_person(spelled, one))})


def _files_called(knowledge: Knowledge, name: str) -> dict[str, list[StoredSession]]:
    """The sessions that edited each file whose path ends so."""
    touches = [one for one in knowledge.view.sessions.touches(name, knowledge.project) if one.edited]
    sessions = knowledge.view.sessions.by_ids(sorted({one.session_id for one in touches})[-_SESSIONS_READ:])
    paths = {path: segments(path) for path in sorted({one.path for one in touches}, key=len)[:_SESSIONS_READ]}
    # One file has several paths when some are absolute, so each goes under the shortest that it ends with.
    found = defaultdict(list)
    for touch in (one for one in touches if one.session_id in sessions and one.path in paths):
        shortest = next(path for path, end in paths.items() if paths[touch.path][-len(end) :] == end)
        found[shortest].append(sessions[touch.session_id])
    return {path: editors for path, editors in found.items() if paths[path] == segments(name)} or found


def _statements_naming(knowledge: Knowledge, name: str) -> list[Statement]:
    spelling, tag, parts = names.spelled_in(name), tag_key(name), terms(name)
    weights = dict.fromkeys(parts, 1.0) | dict.fromkeys([*terms(names.key(name)), tag], max(len(parts), 1.0))
    scope, least = Scope(knowledge.projects), max(len(parts) // 2, 1)
    found = newest_first(knowledge.records.best(weights, scope, _STATEMENTS_READ, least))
    texts = {one: f"{one.text}\n{one.record.content.task}" for one in found}
    return [one for one in found if tag in one.context or spelling.search(texts[one])]


def _top_level(knowledge: Knowledge, sessions: list[StoredSession]) -> list[StoredSession]:
    """Newest first, with each subagent's work counted as its parent's, and without documents."""
    parents = knowledge.view.sessions.parents(sessions)
    chats = (parents.get(session.id, session) for session in sessions if session.source != DOCUMENT)
    return sorted({one.id: one for one in chats}.values(), key=lambda session: -session.ended_at)


def _add_people(draft: Draft, sessions: list[StoredSession], found: list[Statement]) -> None:
    """Each with their latest word on it, most recent first. People are never counted or ranked."""
    sources = [cite_session(draft, session) for session in sessions]
    sources += [cite(one.record) for one in found if not one.record.is_private]
    latest = {source.author: source for source in sorted(sources, key=lambda one: one.at)}
    for source in sorted(latest.values(), key=lambda one: -one.at)[:_MOST_PEOPLE]:
        draft.section("Who has worked on it").add("Most lately", source=source, rank=2)


def _add_names(draft: Draft, heading: str, found: Iterable[str]) -> None:
    for name in found:
        draft.section(heading).add("", name, rank=2, kind=Kind.NAME)
