"""One step on from what matched: statements about the same name, file or tag."""

from collections.abc import Iterator

from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import Part, Scope, Statement, file_key, tag_key
from brain_server.memory.terms import GENERAL, QUALIFIERS, key_terms, terms
from brain_server.memory.terms.tokens import Tag, tokens
from brain_sync.format.paths import file_name, same_file

_STARTS, _EACH, _MOST, _READ_CHARS = 5, 6, 12, 500
_COMMON_NAME, _COMMON_LABEL = 8, 40  # what more statements than this share links nothing


def linked(knowledge: Knowledge, start: list[Statement]) -> list[Statement]:
    pairs = ((one, other) for one in start[:_STARTS] for other in _links(knowledge, one))
    found = (other for one, other in pairs if other.record is not one.record and other not in start)
    return list(dict.fromkeys(found))[:_MOST]


def _links(knowledge: Knowledge, statement: Statement) -> Iterator[Statement]:
    shared, scope = knowledge.records.shared, Scope(knowledge.projects, Part.ASSERTING | Part.FAILED)
    text, content = knowledge.currency.of(statement).text[:_READ_CHARS], statement.record.content

    def holding(key: str, at_most: int) -> list[Statement]:
        found = shared.best({key: 1}, scope, at_most + 1)
        return found[:_EACH] if len(found) <= at_most else []

    names = {token.term for token in tokens(text) if token.tag is Tag.NAME} - GENERAL - QUALIFIERS
    for name in (*sorted(names)[:12], *map(file_name, content.files[:10])):
        yield from (other for other in holding(name, _COMMON_NAME) if name in other.terms)
    # From "the job runs on the batch cluster" to "the batch cluster is drained at night".
    ending = key_terms(" ".join(text.split()[-3:]))
    for other in shared.best(dict.fromkeys(ending, 1), scope, _EACH, 2):
        if len(ending & terms(" ".join(other.text[:_READ_CHARS].split()[:3]))) >= 2:
            yield other
    for tag in content.tags[:10]:
        yield from holding(tag_key(tag), _COMMON_LABEL)
    for path in content.files[:10]:
        for other in holding(file_key(path), _COMMON_LABEL):
            if any(same_file(path, theirs) for theirs in other.record.content.files[:200]):
                yield other
