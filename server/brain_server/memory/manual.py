"""A repository's manual: its rules, the commands that work, the failures that recur, decisions and open work.

Commands and failures are counted from sessions. Rules need a reader, so they are records, most often lessons. Until
someone has distilled a session, a few of its likely rulings are shown as they were typed.
"""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from brain_server.memory import run_items
from brain_server.memory.briefing import Briefing, Item, Kind, Section, Source
from brain_server.memory.draft import CHANGED, DISPUTED, Draft, required
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.lessons import is_own_words, undistilled
from brain_server.memory.quoting import first_words
from brain_server.memory.session_items import cite_session
from brain_server.memory.statements import Part, Scope, Statement, wording
from brain_server.memory.terms import any_of
from brain_server.memory.transcripts import ANSWER, is_evidence, is_real_request
from brain_server.search.sentences import sentences
from brain_server.store.sessions import Filters, StoredEntry, StoredSession
from brain_sync.format.replies import Signal
from brain_sync.format.sessions import Role
from brain_sync.format.text import count, one_line

# Each part has this many items at most. Within a budget, the first few of every part come before the rest of any.
_MOST_RULES = 40
_MOST_COMMANDS = 12
_MOST_FAILURES = 7
_MOST_DEAD_ENDS = 6
_MOST_DECISIONS = 12
_MOST_FACTS = 12
_MOST_TASKS = 5
_MOST_RULINGS = 8
_MOST_CHOICES = 3
_MOST_SESSIONS = 3
_LEADING_RULES = 8
_LEADING = 3

_STATEMENTS_READ = 400  # the newest, of one kind
_SESSIONS_READ = 60  # the newest that are not distilled
_PROMPT_CHARS = 1_500  # a longer prompt is mostly a plan or a template
_QUOTE_CHARS = 240
_CHOICE_CHARS = 320

# These only choose what is shown before anyone has distilled. They miss most rules, which is why `distill` exists.
_STANDING = any_of(r"""
    (?:^\W{0,3}|(?<=[,:] )|(?:we|you|should|must|please) )(?:always|never)(?! \w+s\b)
    (?:^\W{0,3}|(?<=[,:] ))(?:in (?:the )?future|in general|we only|we prefer|remember (?:to|that))
    from now on | as a rule | convention | (?:don't|do not) ever
""")
_HOME_FOLDER = re.compile(r"(?:/Users|/home|[A-Z]:\\Users)[/\\][^/\\\s]{1,64}")

_NOTHING = "Nothing is on record here yet. The manual grows from the sessions that are published."


class _Said(NamedTuple):
    session: StoredSession
    entry: StoredEntry


def manual_of(knowledge: Knowledge, project: str, exclude: str = "") -> Briefing:
    """The whole manual. `exclude` names a session to leave out of the latest work."""
    draft = _draft(knowledge, project)
    add_rules(draft, 1)
    _add_counted(draft, 1)
    unread = _unread_words(draft.knowledge)
    add_likely_rulings(draft, 2, unread)
    add_dead_ends(draft, 2)
    add_decisions(draft, 2)
    add_choices(draft, 4, unread)
    add_facts(draft, 3)
    add_open(draft, 2)
    _add_latest_work(draft, 2, exclude)
    draft.sections.sort(key=lambda section: section.heading == CHANGED)  # what has stopped being true sinks
    say_what_is_not_distilled(draft)
    return draft.finish(_NOTHING)


def manual_for_a_file(knowledge: Knowledge, project: str) -> Briefing:
    """What lasts and has been checked, without people's names or their words as typed."""
    draft = _draft(knowledge, project)
    add_rules(draft, 1)
    _add_counted(draft, 1)
    add_dead_ends(draft, 2)
    add_decisions(draft, 2)
    add_facts(draft, 3)
    draft.section(CHANGED).items.clear()
    for section in draft.sections:
        section.items = _anonymous(section.items)
    return draft.finish(_NOTHING)


def lasting(knowledge: Knowledge, parts: Part) -> list[list[Statement]]:
    """The project's and the team's statements, each with its copies. What held most often and lately is first."""
    groups: dict[tuple[str, bool], list[Statement]] = defaultdict(list)
    for statement in knowledge.records.shared.newest(Scope(knowledge.projects, parts), _STATEMENTS_READ):
        record = statement.record
        if record.kind != "person" and knowledge.places.holds_on(record, knowledge.branch):
            groups[statement.wording, knowledge.currency.is_superseded(record)].append(statement)
    return sorted(groups.values(), key=_times_held, reverse=True)


def add_rules(draft: Draft, rank: int) -> None:
    """Add the team's rules."""
    _add_lasting(draft, draft.section("Rules"), Part.RULE, rank, _LEADING_RULES, _MOST_RULES)
    draft.section(DISPUTED)


def add_decisions(draft: Draft, rank: int) -> None:
    """Add the decisions that are on record."""
    _add_lasting(draft, draft.section("Decisions"), Part.DECISION, rank, _LEADING, _MOST_DECISIONS)


def add_facts(draft: Draft, rank: int) -> None:
    """Add the facts that are on record."""
    _add_lasting(draft, draft.section("Facts"), Part.FACT, rank, _LEADING, _MOST_FACTS)


def add_dead_ends(draft: Draft, rank: int) -> None:
    """Add the latest dead ends that are on record."""
    section = draft.section("Dead ends")
    found = draft.knowledge.dead_ends(Part.NOTE, _STATEMENTS_READ // 4)
    for place, statement in enumerate(found[:_MOST_DEAD_ENDS]):
        draft.add_standing(section, [statement], rank + 2 * (place >= _LEADING))


def add_open(draft: Draft, rank: int) -> None:
    """Add the latest open tasks, with their next steps and questions."""
    knowledge = draft.knowledge
    section = draft.section("Open")
    checkpoints = knowledge.records.shared.of(knowledge.project).checkpoints
    tasks = list(islice(knowledge.tasks.open(reversed(checkpoints)), _MOST_TASKS + 1))
    for place, latest in enumerate(tasks[:_MOST_TASKS]):
        title = draft.add_task_title(section, latest, rank + (place >= _LEADING))
        left = knowledge.records.statements(latest, Part.NEXT | Part.QUESTION)
        draft.add_standing(section, left[:_LEADING], rank + 2, title)
    if len(tasks) > _MOST_TASKS:
        section.add("There are older ones, which the digest lists.", rank=rank + 2)


def add_likely_rulings(draft: Draft, rank: int, unread: list[_Said] | None = None) -> None:
    """Add a few sentences, from the latest sessions that are not distilled, that read like standing rules."""
    section = draft.section("Likely rulings, as typed and not yet distilled")
    rulings: dict[str, tuple[str, _Said]] = {}
    for said in _unread_words(draft.knowledge) if unread is None else unread:
        for sentence in _rulings_in(said.entry):
            rulings.setdefault(wording(sentence), (sentence, said))
    for place, (sentence, said) in enumerate(islice(rulings.values(), _MOST_RULINGS)):
        source = _cite_words(draft, *said)
        section.add("Said", first_words(sentence, _QUOTE_CHARS), source, rank + 2 * (place >= _LEADING))


def add_choices(draft: Draft, rank: int, unread: list[_Said] | None = None) -> None:
    """Add people's latest answers to an agent's questions, from sessions that are not distilled."""
    said = _unread_words(draft.knowledge) if unread is None else unread
    answers = (answer for answer in said if _is_a_brief_answer(answer.entry))
    for answer in islice(answers, _MOST_CHOICES):
        text = one_line(answer.entry.text, _CHOICE_CHARS)
        draft.section("Decisions").add("Chose", text, _cite_words(draft, *answer), rank)


def _is_a_brief_answer(entry: StoredEntry) -> bool:
    """A long one would be cut before it came to what was chosen."""
    return entry.tool == ANSWER and len(entry.text) <= _CHOICE_CHARS


def _draft(knowledge: Knowledge, project: str) -> Draft:
    knowledge = knowledge.of(required(project, "project"))
    return Draft(knowledge, "The manual of", knowledge.project)


def _add_counted(draft: Draft, rank: int) -> None:
    run_items.add_commands(draft, draft.section("Commands that work"), rank, _MOST_COMMANDS)
    run_items.add_recurring_failures(draft, draft.section("Failures that recur"), rank, _MOST_FAILURES)


def _add_lasting(draft: Draft, section: Section, part: Part, rank: int, leading: int, most: int) -> None:
    """What stands, and then what a person has withdrawn or replaced, without its text."""
    knowledge = draft.knowledge
    groups = lasting(knowledge, part)
    standing = list(islice((copies for copies in groups if knowledge.stands(copies[0])), most + 1))
    for place, copies in enumerate(standing[:most]):
        own_rank = rank + (place >= leading) + (place >= 3 * leading)
        draft.add(section, copies[0], own_rank)
    if len(standing) > most:
        section.more = len(groups) - groups.index(standing[most])
    for copies in groups[:most]:
        for verdict in knowledge.currency.of(copies[0]).endings:
            draft.tell_of(verdict)


def _times_held(copies: list[Statement]) -> int:
    """Two lessons from one session count once, and so do one person's copies of a plain memory."""
    return len({copy.record.session or copy.record.author for copy in copies})


def _rulings_in(entry: StoredEntry) -> list[str]:
    if len(entry.text) > _PROMPT_CHARS or entry.tool == ANSWER:
        return []
    said = (entry.text[start:end].strip() for start, end in sentences(entry.text))
    rulings = [sentence for sentence in said if "?" not in sentence and _STANDING.search(sentence)]
    return rulings if rulings and is_own_words(entry) else []


def _unread_words(knowledge: Knowledge) -> list[_Said]:
    """People's entries in the latest sessions that are not distilled, newest first."""
    sessions = knowledge.view.sessions
    latest = {
        session.id: session for session in sessions.browse(undistilled(knowledge.project), _SESSIONS_READ)
    }
    prompts = filter(is_evidence, sessions.entries_of_role(latest, Role.USER))
    unread = [_Said(latest[entry.session_id], entry) for entry in prompts]
    unread = [said for said in unread if said.entry.seq >= said.session.distilled]
    return sorted(unread, key=lambda said: said.entry.at, reverse=True)


def _cite_words(draft: Draft, session: StoredSession, entry: StoredEntry) -> Source:
    return replace(cite_session(draft, session, entry.seq, entry.at), extras=())


def _add_latest_work(draft: Draft, rank: int, exclude: str) -> None:
    knowledge = draft.knowledge
    chats = Filters(knowledge.project, include_subagents=False, include_documents=False)
    titled: dict[str, StoredSession] = {}
    for session in knowledge.view.sessions.browse(chats, 3 * _MOST_SESSIONS):
        is_excluded = exclude and exclude in (session.uuid, session.public_id)
        if len(titled) == _MOST_SESSIONS or is_excluded:
            continue
        transcript = knowledge.transcript(session)
        if transcript.holds_work() and is_real_request(transcript.goal):
            titled.setdefault(session.title, session)
    for place, session in enumerate(titled.values()):
        source = cite_session(draft, session)
        draft.section("Latest work").add("Session", session.title, source, rank + 2 * bool(place))


def say_what_is_not_distilled(draft: Draft) -> None:
    """Say how many sessions nobody has read for rules."""
    knowledge = draft.knowledge
    unread = undistilled(knowledge.project)
    left = len(knowledge.view.sessions.spans(unread))
    if not left or draft.is_empty:
        return
    whole = len(knowledge.view.sessions.spans(replace(unread, only_undistilled=False)))
    draft.signals.add(Signal.INFERRED)
    draft.remark(
        f"Not yet distilled: {left:,} of {count(whole, 'session')}, whose rules may be missing here."
    )
    draft.remark("To add them, call `distill`.", rank=2, kind=Kind.HINT)


def _anonymous(items: list[Item]) -> list[Item]:
    """Without quotations, names, or the home folders that give names away."""
    copies: dict[Item, Item] = {}
    for item in items:
        if item.kind is Kind.QUOTATION or (item.under and item.under not in copies):
            continue
        source = item.source
        if source:
            details = tuple(detail for detail in source.details if not detail.value or detail.label == "to")
            source = replace(source, author="", details=details, extras=())
        under = copies[item.under] if item.under else None
        copies[item] = replace(item, text=_HOME_FOLDER.sub("~", item.text), source=source, under=under)
    return list(copies.values())
