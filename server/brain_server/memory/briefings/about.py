"""`about`: a person, or a service, library, ticket or file."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import islice

from brain_server.memory.briefing import Briefing, Item, Kind, Source
from brain_server.memory.briefings import anchors, digest, effort_items, session_items, why
from brain_server.memory.briefings.history import Wanted
from brain_server.memory.briefings.record_items import RecordItems
from brain_server.memory.evidence import efforts, files, names, outlines
from brain_server.memory.evidence.efforts import Effort
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.quoting import telling_lines
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, order, tag_key
from brain_server.memory.records.tasks import names_person
from brain_server.memory.terms import terms
from brain_server.search.passages import Passage
from brain_server.store.sessions import Filters, StoredSession
from brain_sync.format.errors import InvalidError
from brain_sync.format.paths import segments
from brain_sync.format.sessions import DOCUMENT

_STATEMENTS_READ, _PASSAGES_READ, _SESSIONS_READ = 200, 150, 200
_MOST_STATEMENTS, _MOST_PEOPLE, _MOST_EFFORTS, _MOST_NAMES, _MOST_CHOICES = (
    24,
    8,
    12,
    12,
    12,
)
_MOST_DOCUMENT_PASSAGES, _LONGEST_NAME = 4, 200


def about(knowledge: Knowledge, name: str) -> Briefing:
    briefing = Briefing("About", name, knowledge.now, anchors.anchor(knowledge))
    if len(name) > _LONGEST_NAME:
        raise InvalidError(f"A name is at most {_LONGEST_NAME} characters. For a question, use `recall`.")
    people, paths = _people_called(knowledge, name), _files_called(knowledge, name)
    if len(choices := people or list(paths)) > 1:
        _add_names(briefing, "That could mean any of these. Ask about one", choices[:_MOST_CHOICES])
    elif people:
        _about_person(RecordItems(knowledge, briefing), people[0])
    elif names.key(name):
        _about_thing(RecordItems(knowledge, briefing), name, next(iter(paths.values()), []))
    briefing.if_empty("No record or session names this. `search` also finds what is only like it.")
    return briefing


def _about_person(items: RecordItems, login: str) -> None:
    first_name, wanted = login.removeprefix("workload:").partition("@")[0], Wanted(person=login)
    items.briefing.subject = login
    recorded = items.briefing.section("On record")
    found = _statements_naming(items.knowledge, first_name)
    for statement in items.at_most([one for one in found if one.part in Part.LASTING], _MOST_PEOPLE):
        items.add(recorded, statement, 2)
    digest.add_news(items, wanted, digest.Period(), _MOST_EFFORTS)
    digest.add_open(items, wanted, _MOST_PEOPLE)
    items.add_deferred()
    sessions = items.knowledge.view.sessions.browse(
        Filters(items.knowledge.project, login, include_subagents=False), _SESSIONS_READ
    )
    items.briefing.activity = [session.ended_at for session in sessions]
    texts = [(item, item.text) for section in items.briefing.sections for item in section.items]
    _add_names(items.briefing, "Names in their work", names.named_with(first_name, texts, _MOST_NAMES))


def _about_thing(items: RecordItems, name: str, editors: list[StoredSession]) -> None:
    knowledge, briefing, spelling = items.knowledge, items.briefing, names.spelled_in(name)
    found = _statements_naming(knowledge, name)
    found += files.statements_about(knowledge, name) if "." in name else []
    found = list(filter(knowledge.stands, islice(dict.fromkeys(found), 2 * _MOST_STATEMENTS)))
    mentions = knowledge.searcher.mentions(knowledge.view, name, Filters(knowledge.project), _PASSAGES_READ)
    mentions = [passage for passage in mentions if spelling.search(passage.text)]
    sessions = _top_level(knowledge, [*editors, *(passage.session for passage in mentions)])
    briefing.activity = [session.ended_at for session in sessions]
    why.add_reasons(items, items.at_most(found, _MOST_STATEMENTS), rank=1)
    _add_people(knowledge, briefing, sessions, found)
    _add_work(items, name, efforts.gather(knowledge, [], sessions), mentions, editors)
    documents = [passage for passage in mentions if passage.session.source == DOCUMENT]
    session_items.add_passages(knowledge, briefing, documents[:_MOST_DOCUMENT_PASSAGES], rank=2)
    texts: list[tuple[Hashable, str]] = [(passage.session.id, passage.text) for passage in mentions]
    texts += [(one.record.public_id, knowledge.currency.of(one).text) for one in found]
    tags = [tag for one in found for tag in one.record.content.tags if names.key(tag) != names.key(name)]
    neighbours = [*names.named_with(name, texts, _MOST_NAMES), *list(dict.fromkeys(tags))[:4]]
    _add_names(briefing, "Named with it", list({names.key(one): one for one in neighbours}.values()))


def _add_work(
    items: RecordItems, name: str, work: list[Effort], mentions: list[Passage], editors: list[StoredSession]
) -> None:
    """The tasks that are most about it. One with it in its title tells its outcome; others, what they said."""
    spelling, said = names.spelled_in(name), defaultdict(list)
    for passage in mentions:
        said[passage.session.id].append(passage)

    def is_central(effort: Effort) -> bool:
        return any(spelling.search(session.title) or session in editors for session in effort.sessions)

    def weight(effort: Effort) -> tuple[bool, int]:
        return is_central(effort), sum(
            len(spelling.findall(p.text)) for one in effort.sessions for p in said[one.id]
        )

    chosen = sorted(work, key=weight, reverse=True)[:_MOST_EFFORTS]
    for effort in (one for one in work if one in chosen):
        section = items.briefing.section("Sessions on it, newest first")
        line = effort_items.add_effort(items, section, effort, 3)
        naming = [
            (passage.entry, row)
            for session in effort.sessions
            for passage in said[session.id]
            for row in telling_lines(passage.text)
            if spelling.search(row)
        ]
        if is_central(effort):
            effort_items.add_outcome(items, section, effort, line)
        elif found := outlines.gist(naming, effort.title.terms):
            session = next(one for one in effort.sessions if one.id == found[0].session_id)
            effort_items.add_quote(items, section, line, session_items.speaker(found[0]), session, *found, 2)


def _people_called(knowledge: Knowledge, name: str) -> list[str]:
    """The logins that have published or recorded something that the caller can see."""
    view, spelled = knowledge.view, knowledge.view.names.people.current(name.casefold())
    owners = (
        one for one in view.names.people_matching(spelled) if view.sessions.browse(Filters(person=one), 1)
    )
    authors = (one for snapshot in knowledge.records.shared.snapshots() for one in snapshot.authors)
    return sorted(
        {*map(view.names.people.current, owners), *(one for one in authors if names_person(spelled, one))}
    )


def _files_called(knowledge: Knowledge, name: str) -> dict[str, list[StoredSession]]:
    """The sessions that edited each file whose path ends so."""
    touches = [one for one in knowledge.view.sessions.touches(name, knowledge.project) if one.edited]
    sessions = knowledge.view.sessions.by_ids(
        sorted({touch.session_id for touch in touches})[-_SESSIONS_READ:]
    )
    paths = sorted({touch.path for touch in touches}, key=len)[:_SESSIONS_READ]
    # One file has several paths when some are absolute, so each goes under the shortest that it ends with.
    shortest = {
        path: next(one for one in paths if segments(path)[-len(segments(one)) :] == segments(one))
        for path in paths
    }
    found = defaultdict(list)
    for touch in touches:
        if touch.session_id in sessions and touch.path in shortest:
            found[shortest[touch.path]].append(sessions[touch.session_id])
    exact = {path: editors for path, editors in found.items() if segments(path) == segments(name)}
    return exact or found


def _statements_naming(knowledge: Knowledge, name: str) -> list[Statement]:
    """Newest first."""
    spelling, scope, tag = names.spelled_in(name), Scope(knowledge.projects), tag_key(name)
    parts = terms(name)
    weights = dict.fromkeys(parts, 1.0) | dict.fromkeys([*terms(names.key(name)), tag], max(len(parts), 1.0))
    least = max(len(parts) // 2, 1)
    found = [
        one for some in knowledge.records.sets for one in some.best(weights, scope, _STATEMENTS_READ, least)
    ]
    naming = (
        one
        for one in found
        if tag in one.context or spelling.search(one.text) or spelling.search(one.record.content.task)
    )
    return sorted(naming, key=lambda one: order(one.record), reverse=True)


def _top_level(knowledge: Knowledge, sessions: list[StoredSession]) -> list[StoredSession]:
    """Newest first, with each subagent's work counted as its parent's, and without documents."""
    parents = knowledge.view.sessions.parents(sessions)
    distinct = {
        (one := parents.get(session.id, session)).id: one
        for session in sessions
        if session.source != DOCUMENT
    }
    return sorted(distinct.values(), key=lambda session: -session.ended_at)


def _add_people(
    knowledge: Knowledge, briefing: Briefing, sessions: list[StoredSession], found: list[Statement]
) -> None:
    """Each with their latest word on it, most recent first. People are never counted or ranked."""
    sources = [session_items.source_of(knowledge, session) for session in sessions]
    sources += [
        RecordItems(knowledge, briefing).source(one.record) for one in found if not one.record.is_private
    ]
    latest: dict[str, Source] = {source.author: source for source in sorted(sources, key=lambda one: one.at)}
    for source in sorted(latest.values(), key=lambda one: -one.at)[:_MOST_PEOPLE]:
        briefing.section("Who has worked on it").items.append(Item("Most lately", source=source, rank=2))


def _add_names(briefing: Briefing, heading: str, found: Iterable[str]) -> None:
    briefing.section(heading).items += [Item("", name, rank=2, kind=Kind.NAME) for name in found]
