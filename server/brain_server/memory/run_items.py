"""What a briefing says of commands and errors. A teammate's command is told as what was run, never as an order."""

from collections.abc import Iterator
from dataclasses import replace

from brain_server.memory import remedies
from brain_server.memory.briefing import Detail, Item, Kind, Section, Source
from brain_server.memory.draft import Draft
from brain_server.memory.quoting import first_words, without_narration
from brain_server.memory.remedies import Failure
from brain_server.memory.session_items import cite_session
from brain_server.search.finding.aftermath import Remedy
from brain_server.search.finding.commands import Command
from brain_server.search.runs import Outcome
from brain_server.store.sessions import Filters, StoredEntry, StoredSession
from brain_sync.format.text import count, one_line

_ERROR_CHARS = 160
_REMARK_CHARS = 300
_COMMAND_CHARS = 200
_LINE_CHARS = 160
_MOST_REMEDIES = 2
_SECOND_REMEDY_RANKS = 3  # lower than the first, so that it only takes room that is spare
_OUTCOMES = {
    Outcome.PASSED: "passed",
    Outcome.SEEMS_CLEAN: "showed no error",
    Outcome.FAILED: "failed in another way",
    Outcome.SEEMS_FAILED: "showed another error",
}


def add_known_error(draft: Draft, output: str, rank: int = 0, filters: Filters | None = None) -> bool:
    """If this text has an error that is on record, add what got past it. Returns whether it has."""
    failure = remedies.failure_in(draft.knowledge, output, filters=filters)
    if failure:
        add_failure(draft, draft.section("This error is on record"), failure, rank)
    return failure is not None


def add_failing_commands(draft: Draft, approach: str, rank: int = 0) -> bool:
    """Add those of the commands in this text that keep failing. Returns whether there are any."""
    failing = remedies.failing_commands(draft.knowledge, approach)
    for command in failing:
        section = draft.section("Commands that keep failing")
        label = f"Failed in the last {command.sessions} sessions that ran it"
        section.add(label, command.invocation.text, _cite(draft, command.last_output), rank, Kind.CODE)
        if command.failure:
            add_failure(draft, section, command.failure, rank)
    return bool(failing)


def add_commands(draft: Draft, section: Section, rank: int, limit: int) -> None:
    """Add the project's own commands that work, the commonest first. They take ranks from `rank` to `rank + 2`."""
    for number, command in enumerate(remedies.working_commands(draft.knowledge, limit)):
        lower = 2 if command.keeps_failing else int(number >= limit // 2)
        add_command(draft, section, command, rank + lower)


def add_command(draft: Draft, section: Section, command: Command, rank: int) -> None:
    """Add a command, with how often it worked."""
    label = f"Worked in {count(command.sessions, 'session')}"
    if command.keeps_failing:
        label += ", but has failed in each since"
    source = _cite(draft, command.last_output)
    section.add(label, one_line(command.text, _COMMAND_CHARS), source, rank, Kind.CODE)


def add_recurring_failures(draft: Draft, section: Section, rank: int, limit: int) -> None:
    """Add the errors that several sessions hit, the commonest first. They take ranks from `rank` to `rank + 5`."""
    for number, failure in enumerate(remedies.recurring_failures(draft.knowledge, limit)):
        lower = 2 if failure.quiet_sessions else int(number >= limit // 2)
        add_failure(draft, section, failure, rank + lower)


def add_failure(draft: Draft, section: Section, failure: Failure, rank: int) -> None:
    """Add an error, and beneath it what followed in the likeliest few sessions."""
    label = f"Seen in {count(failure.sessions, 'session')}"
    if failure.quiet_sessions:
        label += f", but in none of the last {failure.quiet_sessions}"
    source = replace(_cite(draft, failure.last_output), failure_key=failure.key)
    error = section.add(label, one_line(failure.line, _ERROR_CHARS), source, rank, Kind.CODE)
    told: set[str] = set()
    for number, remedy in enumerate(failure.distinct_remedies()[:_MOST_REMEDIES]):
        for part in told_of(draft, remedy):
            if part.text not in told:
                section.add(
                    part.label,
                    part.text,
                    part.source,
                    rank + number * _SECOND_REMEDY_RANKS,
                    part.kind,
                    under=error,
                )
            told.add(part.text)


def told_of(draft: Draft, remedy: Remedy) -> Iterator[Item]:
    """What followed one failure: the agent's own account, an edit, and the commands."""

    def item(label: str, text: str, entry: StoredEntry, kind: Kind = Kind.CODE) -> Item:
        return Item(label, text, _cite(draft, entry, remedy.session), kind=kind)

    if remedy.remark:
        remark = without_narration(remedy.remark.text) or remedy.remark.text
        yield item("Agent said", first_words(remark, _REMARK_CHARS), remedy.remark.entry, Kind.MARKDOWN)
    for edit in remedy.edits[:1]:
        if edit.text:
            added = item("Then added a line", one_line(edit.text, _LINE_CHARS), edit.call)
            yield _with_detail(added, Detail("to", edit.path))
        else:
            yield item("Then edited", edit.path, edit.call)
    for step in remedy.steps:
        label = f"Then ran this, which {_OUTCOMES[step.outcome]}"
        yield item(label, first_words(step.text, _COMMAND_CHARS), step.call)
    if remedy.retry and remedy.retry not in remedy.steps:
        yield item(f"Then ran it again, and it {_OUTCOMES[remedy.retry.outcome]}", "", remedy.retry.call)


def _cite(draft: Draft, entry: StoredEntry, session: StoredSession | None = None) -> Source:
    session = session or draft.knowledge.view.sessions.by_ids([entry.session_id])[entry.session_id]
    return replace(cite_session(draft, session, entry.seq, entry.at), extras=())


def _with_detail(item: Item, detail: Detail) -> Item:
    return replace(item, source=replace(item.source, details=(detail,))) if item.source else item
