"""The statements on record that are about a file."""

import re
from collections.abc import Iterable, Iterator

from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import Part, Scope, Statement, file_key
from brain_server.memory.terms import terms
from brain_server.search import words
from brain_sync.format.paths import file_name, same_file, segments

_CHECKPOINTS_READ, _TEXTS_READ = 2000, 300
_LINE_NUMBERS = re.compile(r"(?::\d{1,9}(?:-\d{1,9})?){1,2}$|#L\d{1,9}(?:-L?\d{1,9})?$")
_PATH = re.compile(r"[\w.~@:/\\-]+")


def without_line_numbers(path: str) -> str:
    return _LINE_NUMBERS.sub("", path.strip())


def statements_about(knowledge: Knowledge, file: str) -> list[Statement]:
    return list(dict.fromkeys([*_listing(knowledge, file), *_naming(knowledge, file)]))


def _listing(knowledge: Knowledge, file: str) -> Iterator[Statement]:
    """A checkpoint's decisions and dead ends are about all of its files."""
    scope = Scope(knowledge.projects, Part.TASK)
    for task in knowledge.records.shared.best({file_key(file): 1}, scope, _CHECKPOINTS_READ):
        if any(same_file(file, path) for path in _called(file, task.record.content.files)):
            yield from knowledge.records.statements(task.record, Part.TASK | Part.DECISION | Part.FAILED)


def _naming(knowledge: Knowledge, file: str) -> Iterator[Statement]:
    """Texts that spell the file out, unless their record lists another file of that name."""
    own = dict.fromkeys(terms(" ".join(words.WORD.findall(file_name(file)))), 1.0)
    weights = dict.fromkeys(terms(" ".join(segments(file)[-3:-1])), 0.2) | own
    for statement in knowledge.records.best(weights, Scope(knowledge.projects), _TEXTS_READ, len(own)):
        spelled = (path.rstrip(".:-") for path in _called(file, _PATH.findall(statement.text)))
        is_named = any(same_file(file, without_line_numbers(path)) for path in spelled)
        if is_named and all(same_file(file, path) for path in _called(file, statement.record.content.files)):
            yield statement


def _called(file: str, paths: Iterable[str]) -> list[str]:
    """A quick first cut: those that have the file's name in them."""
    name = file_name(file)
    return [path for path in paths if name in path.lower()]
