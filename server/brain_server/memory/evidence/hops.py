"""One step on from what matched: statements about the same name, file or tag."""

from collections.abc import Iterator

from brain_server.memory.currency.claims import READ_CHARS
from brain_server.memory.currency.questions import names_in
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, file_key, tag_key
from brain_server.memory.terms import GENERAL, terms
from brain_sync.format.paths import file_name, same_file

_STARTS, _EACH, _MOST = 5, 6, 12
_COMMON_NAME, _COMMON_LABEL = 8, 40  # what more statements than this share links nothing


def linked(knowledge: Knowledge, start: list[Statement], scope: Scope) -> list[Statement]:
    scope = scope._replace(parts=Part.ASSERTING | Part.FAILED)
    found = (
        other
        for statement in start[:_STARTS]
        for follow in (_by_name, _by_value, _by_label)
        for other in follow(knowledge, statement, scope)
        if other.record is not statement.record and other not in start
    )
    return list(dict.fromkeys(found))[:_MOST]


def _by_name(knowledge: Knowledge, statement: Statement, scope: Scope) -> Iterator[Statement]:
    names = names_in(knowledge.currency.of(statement).text[:READ_CHARS])
    names += [file_name(path) for path in statement.record.content.files[:10]]
    for name in list(dict.fromkeys(names))[:12]:
        yield from (other for other in _holding(knowledge, name, scope, _COMMON_NAME) if name in other.terms)


def _by_value(knowledge: Knowledge, statement: Statement, scope: Scope) -> Iterator[Statement]:
    """From "the job runs on the batch cluster" to "the batch cluster is drained at night"."""
    for value in (choice - GENERAL for choice in knowledge.currency.choices(statement)[:3]):
        least = max(2, len(value) - 1)
        for other in knowledge.records.shared.best(dict.fromkeys(value, 1), scope, _EACH, least):
            opening = other.text.split(maxsplit=len(value) + 1)[: len(value) + 1]
            if len(value & terms(" ".join(opening))) >= least:
                yield other


def _by_label(knowledge: Knowledge, statement: Statement, scope: Scope) -> Iterator[Statement]:
    content = statement.record.content
    for tag in content.tags[:10]:
        yield from _holding(knowledge, tag_key(tag), scope, _COMMON_LABEL)
    for path in content.files[:10]:
        for other in _holding(knowledge, file_key(path), scope, _COMMON_LABEL):
            if any(same_file(path, theirs) for theirs in other.record.content.files[:200]):
                yield other


def _holding(knowledge: Knowledge, key: str, scope: Scope, at_most: int) -> list[Statement]:
    found = knowledge.records.shared.best({key: 1}, scope, at_most + 1)
    return found[:_EACH] if len(found) <= at_most else []
