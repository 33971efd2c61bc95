"""The statements that name a thing: a file, a name, what a prompt is about, or what another statement names."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from brain_server.memory import scoring
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import Part, Scope, Statement, newest_first, tag_key
from brain_server.memory.terms import SLIGHT, terms, tokens
from brain_server.search import words
from brain_sync.format.paths import file_name, same_file, segments

_RECORDS_OF_A_FILE = 2_000
_RECORDS_OF_A_NAME = 200
_FOLDER_WEIGHT = 0.2

_LINKED_FROM = 5  # statements
_MOST_LINKED = 12
_LINKS_FOLLOWED = 10  # names, tags or files of one statement
_COMMON_NAME = 8  # what more records than this share links nothing
_COMMON_LABEL = 40
_LINKED_BY_EACH = 6
_LINKABLE = Part.ASSERTING | Part.FAILED

_PROMPT_CHARS = 10_000
_RECORDS_OF_A_PROMPT = 20
_MOST_FOR_A_PROMPT = 3
_FEWEST_SHARED_WITH_A_PROMPT = 3  # terms
_LONG_PROMPT = 40  # terms; it shares a few with almost anything

_LINE_NUMBERS = re.compile(r"(?::\d{1,9}(?:-\d{1,9})?){1,2}$|#L\d{1,9}(?:-L?\d{1,9})?$")
_PATH = re.compile(r"[\w.~@:/\\-]+")


def without_line_numbers(path: str) -> str:
    """The path of `src/app.py:12` or of `src/app.py#L12`."""
    return _LINE_NUMBERS.sub("", path.strip())


def statements_about(knowledge: Knowledge, file: str) -> list[Statement]:
    """The tasks, decisions and dead ends of the checkpoints that list a file, and then whatever spells it out."""
    of_name = terms(file_name(file))
    weights = dict.fromkeys(terms(" ".join(segments(file)[-3:-1])), _FOLDER_WEIGHT) | dict.fromkeys(
        of_name, 1.0
    )
    listing = []
    naming = []
    for statement in knowledge.records.best(
        weights, Scope(knowledge.projects), _RECORDS_OF_A_FILE, len(of_name)
    ):
        listed = _with_name_of(file, statement.record.content.files)
        is_listed = any(same_file(file, path) for path in listed)
        if is_listed and statement.part in Part.TASK | Part.DECISION | Part.FAILED:
            listing.append(statement)
        elif (is_listed or not listed) and _spells_out(statement, file):
            naming.append(statement)
    return [*newest_first(listing), *naming]


def statements_with(knowledge: Knowledge, name: str) -> list[Statement]:
    """Those of the records that may have a name, written apart or joined. Newest first."""
    parts = terms(name)
    joined = terms("".join(words.WORD.findall(name)).lower())
    weights = dict.fromkeys(parts, 1.0) | dict.fromkeys(joined, max(len(parts), 1.0))
    least = max(len(parts) // 2, 1)
    return newest_first(knowledge.records.best(weights, Scope(knowledge.projects), _RECORDS_OF_A_NAME, least))


def statements_for_prompt(knowledge: Knowledge, prompt: str) -> list[Statement]:
    """The few standing dead ends, rules, decisions, lessons and open tasks that a prompt is surely about."""
    if not knowledge.records.shared.snapshots(knowledge.projects):
        return []
    said = terms(prompt[:_PROMPT_CHARS]) - SLIGHT
    scope = Scope(knowledge.projects, Part.LASTING | Part.FAILED | Part.NOTE | Part.TASK)
    least = scoring.IN_A_LONG_PROMPT if len(said) > _LONG_PROMPT else scoring.IN_A_PROMPT
    candidates = knowledge.records.shared.best(
        dict.fromkeys(said, 1.0), scope, _RECORDS_OF_A_PROMPT, _FEWEST_SHARED_WITH_A_PROMPT
    )
    asked = knowledge.sought(prompt) if candidates and len(said) <= _LONG_PROMPT else None
    shares = {}
    for statement in filter(_is_worth_a_hint, candidates):
        if len(said & statement.terms) >= _FEWEST_SHARED_WITH_A_PROMPT:
            of_statement = knowledge.sought(statement.text).coverage(said)
            shares[statement] = max(of_statement, asked.coverage(statement.terms) if asked else 0)
    best_first = sorted(shares, key=shares.__getitem__, reverse=True)
    strong = (statement for statement in best_first if shares[statement] >= least)
    return list(islice(filter(knowledge.stands, strong), _MOST_FOR_A_PROMPT))


def linked(knowledge: Knowledge, start: list[Statement]) -> list[Statement]:
    """One step on from the first few of these: other records' statements about the same name, file or tag."""
    found = []
    for statement in start[:_LINKED_FROM]:
        others = (other for other in _links(knowledge, statement) if other.record is not statement.record)
        found += [other for other in others if other not in start]
    return list(dict.fromkeys(found))[:_MOST_LINKED]


def _is_worth_a_hint(statement: Statement) -> bool:
    if statement.part is Part.TASK:
        return not statement.record.content.done
    is_lesson = statement.record.content.quotation is not None
    return statement.part in Part.DECISION | Part.RULE or is_lesson or statement.is_dead_end


def _with_name_of(file: str, paths: Iterable[str]) -> list[str]:
    """A quick first cut."""
    name = file_name(file)
    return [path for path in paths if name in path.lower()]


def _spells_out(statement: Statement, file: str) -> bool:
    if file_name(file) not in statement.text.lower():
        return False
    spelled = _with_name_of(file, _PATH.findall(statement.text))
    return any(same_file(file, without_line_numbers(path.rstrip(".:-"))) for path in spelled)


def _links(knowledge: Knowledge, statement: Statement) -> Iterator[Statement]:
    content = statement.record.content
    said = tokens(knowledge.currency.of(statement).text)
    names = [
        token.text
        for token in said
        if (token.is_name or "-" in token.text) and token.term not in SLIGHT | {""}
    ]
    names += map(file_name, content.files[:_LINKS_FOLLOWED])
    for name in list(dict.fromkeys(names))[:_LINKS_FOLLOWED]:
        having = _having(knowledge, name, _COMMON_NAME)
        yield from [other for other in having if name in other.text.lower()][:_LINKED_BY_EACH]

    # From "the job runs on the batch cluster" to "the batch cluster is drained at night".
    ending = [token.term for token in said if token.term][-2:]
    for other in _having(
        knowledge, " ".join(token.text for token in said if token.term in ending), _COMMON_NAME
    ):
        opening = [token.term for token in other.tokens if token.term][:3]
        if ending in (opening[:2], opening[1:]):
            yield other

    for tag in content.tags[:_LINKS_FOLLOWED]:
        having = _having(knowledge, tag, _COMMON_LABEL)
        tagged = [other for other in having if tag_key(tag) in map(tag_key, other.record.content.tags)]
        yield from tagged[:_LINKED_BY_EACH]
    for path in content.files[:_LINKS_FOLLOWED]:
        having = _having(knowledge, file_name(path), _COMMON_LABEL)
        listing = [
            other for other in having if any(same_file(path, each) for each in other.record.content.files)
        ]
        yield from listing[:_LINKED_BY_EACH]


def _having(knowledge: Knowledge, text: str, most_records: int) -> list[Statement]:
    """The statements of the records that have all its terms. None, if more than so many records do."""
    wanted = terms(text)
    scope = Scope(knowledge.projects, _LINKABLE)
    found = knowledge.records.shared.best(dict.fromkeys(wanted, 1.0), scope, most_records + 1, len(wanted))
    return found if len({statement.record.id for statement in found}) <= most_records else []
