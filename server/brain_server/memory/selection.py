"""Where each briefing draws the line between what is relevant and what only shares words."""

import re
from collections.abc import Collection

from brain_server.memory.index import Scope
from brain_server.memory.items import Item, Part, file_key, tag_key
from brain_server.memory.language.question import NEAR, is_about_a_twin
from brain_server.memory.language.terms import (
    ATTRIBUTES,
    CHUNK,
    LIGHT,
    QUALIFIERS,
    chunk_terms,
    is_code,
    term,
)
from brain_server.memory.ledger import View
from brain_server.memory.relevance import Inquiry, Match
from brain_sync.format.paths import same_file

MOST_SHOWN = 30

_ANSWERING = 0.52
_QUESTION_WORD = re.compile(
    r"\b(?:what|which|who|whose|when|where|why|how|is|are|do|does|did|can)\b|\?", re.IGNORECASE
)
_WANTED = [
    (re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE), frozenset(dimensions.split()))
    for pattern, dimensions in [
        ("how long|how far back|how soon", "duration"),
        ("how often|how frequently", "interval when rate"),
        ("how big|how large|size", "bytes number"),
        ("how many", "number rate"),
        ("how much", "money bytes share"),
        ("^when|what time|what day|which day", "when date duration interval"),
        ("version", "number"),
    ]
]
_HOP_FROM, _HOPS, _RARE = 5, 6, 8
_PROPER_NAME = re.compile(
    r"(?<=[a-z,] )[A-Z][a-z]{2,}\b|^[A-Z][a-z]{2,}(?= (?:is|has|owns|maintains|leads)\b)"
)


def answering(inquiry: Inquiry, found: list[Match]) -> list[Match]:
    """For a question: the matches that cover most of it. Sharing its topic is not enough."""
    strong = [m for m in found[: 2 * MOST_SHOWN] if m.score + _kind_of_answer(inquiry, m) >= _ANSWERING]
    strong = [match for match in strong if not _is_twin(inquiry, match)]
    kept = [match for match in strong if match.score >= 0.6 * strong[0].score]
    if not _QUESTION_WORD.search(inquiry.text) or re.search(r"\b(?:and|or)\b", inquiry.text):
        kept += _covering_the_rest(inquiry, found, kept)
    return kept[:MOST_SHOWN]


def bearing(inquiry: Inquiry, found: list[Match]) -> list[Match]:
    """For a task: whatever shares a telling word with it, unless far better matches have that word too."""
    telling = [m for m in found[: 3 * MOST_SHOWN] if _has_telling_word(inquiry, m)]
    kept: list[Match] = []
    for match in telling:
        better = [other for other in kept if _covers(other, match) and other.coverage > match.coverage]
        if not better or (match.score >= 0.3 * better[0].score and not _is_stray(inquiry, match, better[0])):
            kept.append(match)
        if len(kept) == MOST_SHOWN:
            break
    return kept


def one_hop(view: View, start: list[Item], scope: Scope) -> list[Item]:
    """Items that share an uncommon name, file or tag with the best matches."""
    index, found = view.team.shelf.index, {}
    for item in start[:_HOP_FROM]:
        files = item.record.content.files
        for key in _links(item, view.standing(item).text):
            if (
                1
                < index.frequency_in(key, scope._replace(parts=Part.ANY))
                <= _RARE * (3 if " " in key else 1)
            ):
                for other in index.best(
                    {key: 1},
                    scope._replace(parts=scope.parts & ~(Part.TASK | Part.NEXT | Part.QUESTION)),
                    _HOPS,
                ):
                    shares = not key.startswith("file ") or _share_a_file(files, other.record.content.files)
                    if shares and other.record is not item.record and not _are_parallel(item, other):
                        found[other] = None
    return [item for item in found if item not in start][: 2 * _HOPS]


def _links(item: Item, text: str) -> list[str]:
    content, text = item.record.content, text[:1000]
    names = [chunk for chunk in CHUNK.findall(text) if is_code(chunk) and not chunk[0].isdigit()]
    keys = [found[0] for name in names if (found := chunk_terms(name)) and is_code(name)]
    keys += [term(name.lower()) for name in _PROPER_NAME.findall(text)]
    keys += [*map(tag_key, content.tags), *map(file_key, content.files[:20])]
    keys += [found[0] for path in content.files[:20] if (found := chunk_terms(file_key(path)[5:]))]
    return [key for key in dict.fromkeys(keys) if key not in LIGHT and key not in QUALIFIERS][:24]


def _are_parallel(item: Item, other: Item) -> bool:
    """Two things said in the same words about different subjects share a value, which links nothing."""
    shared = len(set(item.terms).intersection(other.terms))
    return shared >= 3 and shared >= 0.7 * max(len(item.terms), len(other.terms))


def _share_a_file(files: Collection[str], others: Collection[str]) -> bool:
    return any(same_file(one, other) for one in list(files)[:20] for other in list(others)[:50])


def _kind_of_answer(inquiry: Inquiry, match: Match) -> float:
    """Up if the item gives the kind of value asked for, and down if it lacks the property asked about."""
    if match.score < _ANSWERING - 0.2:
        return 0
    wanted = next(
        (dimensions for pattern, dimensions in _WANTED if pattern.search(inquiry.text)), frozenset()
    )
    lacking = any(
        w.term in ATTRIBUTES and not share for w, share in zip(inquiry.words, match.found, strict=True)
    )
    if wanted and any(q.dimension in wanted for claim in match.item.claims for q in claim.quantities):
        return 0 if lacking else 0.12
    return -0.2 if lacking else 0


def _is_twin(inquiry: Inquiry, match: Match) -> bool:
    item = match.item
    return is_about_a_twin(inquiry.words, item.text, {*item.terms, *item.context})


def _covering_the_rest(inquiry: Inquiry, found: list[Match], kept: list[Match]) -> list[Match]:
    """A list of topics is answered piece by piece, provided that each piece is on record."""
    things = [n for n, word in enumerate(inquiry.words) if word.is_thing]
    if not all(any(match.found[n] >= NEAR for match in found) for n in things):
        return []
    left = [n for n in things if not any(match.found[n] >= NEAR for match in kept)]
    best = (next((match for match in found if match.found[n] == 1), None) for n in left)
    return list({match.item: match for match in best if match}.values())


def _has_telling_word(inquiry: Inquiry, match: Match) -> bool:
    pairs = list(zip(inquiry.words, match.found, strict=True))
    exact = sum(word.weight for word, share in pairs if share > NEAR and word.weight > 0.3)
    near = sum(share == NEAR and word.weight > 0.3 for word, share in pairs)
    return (exact >= 0.5 and match.score >= 0.12) or (near >= 2 and match.score >= 0.3) or match.score >= 0.45


def _covers(better: Match, match: Match) -> bool:
    return all(more >= NEAR for more, share in zip(better.found, match.found, strict=True) if share > NEAR)


def _is_stray(inquiry: Inquiry, match: Match, better: Match) -> bool:
    """It has one word of a phrase, or the same words about a twin, while another match has the whole."""
    if match.item.record.kind == "preference":
        return False
    unmatched = [word for word, more in zip(inquiry.words, better.found, strict=True) if not more]
    own = [word for word in inquiry.words if word not in unmatched]
    return is_about_a_twin(own, match.item.text, {*match.item.terms, *match.item.context})
