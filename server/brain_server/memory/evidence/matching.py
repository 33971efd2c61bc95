"""Which statements bear on a text: by their words and, once the sentence encoder is loaded, by their meaning."""

import re
from typing import NamedTuple

from brain_server.memory.evidence.sought import NEAR, SLIGHT, Sought
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.statements import Part, Scope, Statement, order
from brain_server.memory.terms import ATTRIBUTES, VAGUE, term_set
from brain_server.memory.terms.tokens import tokens

_CANDIDATES, _MOST_SHOWN = 120, 20
_BY_WORDS, _BY_VECTORS = 6, 3  # how many of the best the sentence encoder reads, at some 3 ms each
_ENCODED_CHARS = 300
_CONTEXT = 0.75  # what a word of the task's title is worth beside the statement's own
# The share of a question that an answer must cover: in words, with meaning added, and if it lacks the property.
_ANSWERING, _ANSWERING_IN_MEANING, _ANSWERING_UNNAMED = 0.42, 0.55, 0.7
_TELLING_CLOSENESS = 0.6  # on the encoder's own scale; texts on one topic often reach this
_IS_A_QUESTION = re.compile(r"\?|^\W{0,3}(?:what|which|who|when|where|why|how)\b", re.IGNORECASE)
_WANTS_AN_AMOUNT = re.compile(r"how (?:long|often|many|much|big|large)\b|^when\b", re.IGNORECASE)
_NUMBERED = term_set("version port limit cost")  # a number often gives these without naming them


class Match(NamedTuple):
    statement: Statement
    found: list[float]  # for each word of the question, from 0 to 1
    coverage: float  # their weighted share
    closeness: float = 0  # in meaning: 1 for a typical paraphrase, 0 if it is unrelated or was not read

    @property
    def score(self) -> float:
        """Meaning only ever adds, so that what words find is shown with or without the encoder."""
        return self.coverage + (1 - self.coverage) * max(0.0, self.closeness - _TELLING_CLOSENESS) * 0.8


def matches(knowledge: Knowledge, sought: Sought, scope: Scope, *, by_meaning: bool = True) -> list[Match]:
    """Best first. Most are too weak to show: `answering` and `bearing` draw the line."""
    found = knowledge.records.best(sought.weights(), scope, _CANDIDATES)
    if not (by_meaning and knowledge.searcher.models.sentence):
        return by_words(sought, found)
    recent = [one for records in knowledge.records.sets for one in records.newest(scope, _CANDIDATES)]
    return ranked(knowledge, sought, by_words(sought, found + recent))  # the recent ones may be paraphrases


def by_words(sought: Sought, statements: list[Statement]) -> list[Match]:
    return sorted((_match(sought, one) for one in dict.fromkeys(statements)), key=rank, reverse=True)


def ranked(knowledge: Knowledge, sought: Sought, found: list[Match]) -> list[Match]:
    """The encoder reads the best by words, and of the others those that static vectors put closest."""
    static, encoder = knowledge.searcher.models.static, knowledge.searcher.models.sentence
    if not (static and encoder and found):
        return found
    texts = [sought.text[:_ENCODED_CHARS], *(match.statement.text[:_ENCODED_CHARS] for match in found)]
    chosen = list(range(min(_BY_WORDS, len(found))))
    if len(found) > _BY_WORDS:
        rough = static.encode([texts[0], *texts[1 + _BY_WORDS :]])
        chosen += (_BY_WORDS + (rough[1:] @ -rough[0]).argsort(kind="stable")[:_BY_VECTORS]).tolist()
    vectors = encoder.encode([texts[0], *(texts[1 + n] for n in chosen)])
    for n, closeness in zip(chosen, encoder.closeness(vectors[1:] @ vectors[0]).tolist(), strict=True):
        found[n] = found[n]._replace(closeness=closeness)
    return sorted(found, key=rank, reverse=True)


def answering(sought: Sought, found: list[Match]) -> list[Match]:
    """For a question: the matches that cover most of it. Sharing its topic is not enough."""
    strong = [match for match in found[: 2 * _MOST_SHOWN] if _answers(sought, match)]
    if not strong and not _IS_A_QUESTION.search(sought.text):  # a list of topics
        return bearing(sought, found)
    return [match for match in strong if match.score >= 0.6 * strong[0].score][:_MOST_SHOWN]


def bearing(sought: Sought, found: list[Match]) -> list[Match]:
    """For a task: whatever shares a telling word with it."""
    return [match for match in found[: 3 * _MOST_SHOWN] if _has_telling_word(sought, match)][:_MOST_SHOWN]


def _match(sought: Sought, statement: Statement) -> Match:
    said, context = frozenset(statement.terms), frozenset(statement.context)
    is_of_task = statement.part in Part.FACT | Part.STATE | Part.NEXT or statement.record.content.tags
    worth = 1 if is_of_task else _CONTEXT
    found = [max(word.found_in(said), worth * word.found_in(context)) for word in sought.words]
    return Match(statement, found, sought.coverage(found))


def rank(match: Match) -> tuple[float, float, tuple[int, int]]:
    return match.score, match.closeness, order(match.statement.record)


def _answers(sought: Sought, match: Match) -> bool:
    """It takes more if a limit, an owner or the like is asked for, and the statement does not name it."""
    text, said = match.statement.text, {*match.statement.terms, *match.statement.context}
    telling = {w.term: share for w, share in zip(sought.words, match.found, strict=True) if w.weight > SLIGHT}
    needs_number = _WANTS_AN_AMOUNT.search(sought.text) and min(telling.values(), default=1) < 1
    if needs_number and not any(word.quantity or word.text[0].isdigit() for word in tokens(text[:400])):
        return False  # to answer "how long" in other words, it must at least give a number
    asked = {term: share for term, share in telling.items() if term in ATTRIBUTES}
    is_enough = match.coverage >= _ANSWERING or match.score >= _ANSWERING_IN_MEANING
    if asked and not (any(asked.values()) or (asked.keys() & _NUMBERED and any(map(str.isdigit, text)))):
        is_enough = match.coverage >= _ANSWERING_UNNAMED
    return is_enough and not sought.has_another_in(text, said)


def _has_telling_word(sought: Sought, match: Match) -> bool:
    pairs = list(zip(sought.words, match.found, strict=True))
    exact = sum(word.weight for word, share in pairs if share > NEAR and word.weight > SLIGHT)
    near = sum(share == NEAR and word.weight > SLIGHT for word, share in pairs)
    # "Review the code" has only slight words, and a rule or a preference about such work has the same ones.
    slight = sum(share == 1 and word.weight <= SLIGHT and word.term not in VAGUE for word, share in pairs)
    enough = 1 if match.statement.record.kind == "preference" else 2
    if match.statement.part in Part.LASTING and slight >= enough:
        return True
    return (exact >= 0.5 and match.score >= 0.15) or (near >= 2 and match.score >= 0.3) or match.score >= 0.4
