"""Where each briefing draws the line between what is relevant and what only shares words."""

import re

from brain_server.memory.currency.readings import claims
from brain_server.memory.evidence.relevance import Inquiry, Match
from brain_server.memory.language.question import NEAR, is_about_a_twin
from brain_server.memory.language.terms import ATTRIBUTES, VAGUE, term_set, terms
from brain_server.memory.records.statements import Part

MOST_SHOWN = 20

_ANSWERING = 0.52
_QUESTION_WORD = re.compile(
    r"\b(?:what|which|who|whose|when|where|why|how|is|are|do|does|did|can)\b|\?", re.IGNORECASE
)
_FOCUS = re.compile(r"\W*(?:which|what) ((?:[\w-]+ ){1,3}?)(?:do|does|did|is|are) ", re.IGNORECASE)
_PROPERTY = re.compile(r"\W*what(?:['’]s| is| are) (?:the|our) ((?:[\w-]+ ){1,3}?)(?:of|for) ", re.IGNORECASE)
_HOW_DONE = re.compile(r"\bhow (?:is|are)\b", re.IGNORECASE)
_NUMBERED = term_set("version port")  # these are often given without being named
_WANTED = [
    (re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE), frozenset(dimensions.split()))
    for pattern, dimensions in [
        ("how long|how far back|how soon", "duration"),
        ("how often|how frequently", "interval when rate"),
        ("how big|how large|size", "bytes number"),
        ("how many", "number rate"),
        ("how much", "money bytes share"),
        ("^when|what time|what day|which day", "when date duration interval"),
    ]
]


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


def _kind_of_answer(inquiry: Inquiry, match: Match) -> float:
    """Up if the item gives the kind of value asked for, and down if it lacks that, or what was asked about."""
    pairs = [
        (word, share) for word, share in zip(inquiry.words, match.found, strict=True) if word.weight > 0.4
    ]
    things = [share for word, share in pairs if word.is_thing]
    if _names_what_is_asked(inquiry, match):
        return 0.3
    if match.score < _ANSWERING - 0.15 or (things and not any(things)):
        return -1
    lacking = {word.term for word, share in pairs if word.term in ATTRIBUTES and not share}
    if focus := _PROPERTY.match(inquiry.text) or _FOCUS.match(inquiry.text):
        asked = {word.term: share for word, share in pairs if word.term in terms(focus[1])}
        lacking |= set() if any(asked.values()) else set(asked)
    if lacking and lacking <= _NUMBERED and all(things) and re.search(r"[ :v]\d", match.item.text):
        return 0.12
    wanted = next(
        (dimensions for pattern, dimensions in _WANTED if pattern.search(inquiry.text)), frozenset()
    )
    if wanted and any(q.dimension in wanted for claim in claims(match.item.text) for q in claim.quantities):
        return 0 if lacking else 0.12
    if _HOW_DONE.search(inquiry.text) and any(
        word.text.endswith("ed") and not share for word, share in pairs
    ):
        return -0.35
    if wanted and any(share < 1 for _, share in pairs):
        return -0.35
    return -0.2 if lacking else 0


def _names_what_is_asked(inquiry: Inquiry, match: Match) -> bool:
    """An answer to "which browsers do we support?" names one, and need not say that it is a browser."""
    if not (focus := _FOCUS.match(inquiry.text)):
        return False
    sort = terms(focus[1])
    rest = [share for word, share in zip(inquiry.words, match.found, strict=True) if word.term not in sort]
    asked = terms(inquiry.text)
    names_one = any(claim.named and claim.verb in asked for claim in claims(match.item.text))
    return len(rest) > 1 and min(rest) == 1 and names_one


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
    # "Review the code" has only light words, and a rule or a preference about such work has the same ones.
    light = sum(share == 1 and word.weight <= 0.3 and word.term not in VAGUE for word, share in pairs)
    if match.item.part in Part.LASTING and light >= (1 if match.item.record.kind == "preference" else 2):
        return True
    return (exact >= 0.5 and match.score >= 0.18) or (near >= 2 and match.score >= 0.3) or match.score >= 0.45


def _covers(better: Match, match: Match) -> bool:
    return all(more >= NEAR for more, share in zip(better.found, match.found, strict=True) if share > NEAR)


def _is_stray(inquiry: Inquiry, match: Match, better: Match) -> bool:
    """It has one word of a phrase, or the same words about a twin, while another match has the whole."""
    if match.item.record.kind == "preference":
        return False
    unmatched = [word for word, more in zip(inquiry.words, better.found, strict=True) if not more]
    own = [word for word in inquiry.words if word not in unmatched]
    return is_about_a_twin(own, match.item.text, {*match.item.terms, *match.item.context})
