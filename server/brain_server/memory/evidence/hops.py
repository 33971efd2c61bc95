"""One step on from what matched: items about the same name, file or tag."""

import re
from collections.abc import Iterator

from brain_server.memory.currency.readings import claims
from brain_server.memory.evidence.knowledge import Knowledge
from brain_server.memory.language.terms import CHUNK, LIGHT, QUALIFIERS, chunk_terms, is_code, term, terms
from brain_server.memory.records.index import Scope
from brain_server.memory.records.statements import Part, Statement, file_key, tag_key
from brain_sync.format.paths import file_name, same_file

_STARTS, _EACH, _MOST = 5, 6, 12
_UNCOMMON_NAME, _UNCOMMON_LABEL = 8, 40  # items; what more of them share links nothing
_PROPER_NAME = re.compile(
    r"(?<=[a-z,] )[A-Z][a-z]{2,}\b|^[A-Z][a-z]{2,}(?= (?:is|has|owns|maintains|leads)\b)"
)
_CALENDAR = re.compile(r"\w+day|January|February|March|April|May|June|July|August|\w+ber")


def linked(view: Knowledge, start: list[Statement], scope: Scope) -> list[Statement]:
    scope = scope._replace(parts=Part.ASSERTING | Part.FAILED)
    found: dict[Statement, None] = {}
    for item in start[:_STARTS]:
        others = (*_by_name(view, item, scope), *_by_value(view, item, scope), *_by_label(view, item, scope))
        found.update(dict.fromkeys(other for other in others if other.record is not item.record))
    return [item for item in found if item not in start][:_MOST]


def _by_name(view: Knowledge, item: Statement, scope: Scope) -> Iterator[Statement]:
    text = view.currency.of(item).text[:1000]
    codes = [chunk for chunk in CHUNK.findall(text) if is_code(chunk) and not chunk[0].isdigit()]
    codes += [file_name(path) for path in item.record.content.files[:10]]
    names = [found[0] for code in codes if (found := chunk_terms(code))]
    names += [term(name.lower()) for name in _PROPER_NAME.findall(text) if not _CALENDAR.fullmatch(name)]
    for name in list(dict.fromkeys(names))[:12]:
        if name not in LIGHT and name not in QUALIFIERS:
            yield from (
                one for one in _holding(view, name, scope, _UNCOMMON_NAME) if not _are_parallel(item, one)
            )


def _by_value(view: Knowledge, item: Statement, scope: Scope) -> Iterator[Statement]:
    """From "the job runs on the batch cluster" to "the batch cluster is drained at night"."""
    for claim in claims(item.text)[:3] if not view.currency.of(item).endings else ():
        value = claim.beside - LIGHT
        least = max(2, len(value) - 1)
        for other in view.records.shared.best(dict.fromkeys(value, 1), scope, _EACH, least):
            opening = " ".join(other.text.split(maxsplit=len(value) + 1)[: len(value) + 1])
            if len(value & terms(opening)) >= least:
                yield other


def _by_label(view: Knowledge, item: Statement, scope: Scope) -> Iterator[Statement]:
    content = item.record.content
    for tag in content.tags[:10]:
        yield from _holding(view, tag_key(tag), scope, _UNCOMMON_LABEL)
    for path in content.files[:10]:
        for other in _holding(view, file_key(path), scope, _UNCOMMON_LABEL):
            if any(same_file(path, theirs) for theirs in other.record.content.files[:200]):
                yield other


def _holding(view: Knowledge, key: str, scope: Scope, at_most: int) -> list[Statement]:
    found = view.records.shared.best({key: 1}, scope, at_most + 1)
    own = [item for item in found if " " in key or key in item.terms]
    return own[:_EACH] if len(found) <= at_most else []


def _are_parallel(item: Statement, other: Statement) -> bool:
    """Two things said in the same words about different subjects share a value, which links nothing."""
    shared = len(set(item.terms).intersection(other.terms))
    return shared >= 3 and shared >= 0.7 * max(len(item.terms), len(other.terms))
