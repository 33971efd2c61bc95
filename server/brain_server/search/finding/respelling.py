"""What may have been meant by a word that no session has: the same without a hyphen, a longer word, or a near one.

The index only says which passages to look in. The words are taken from the text of those, as the caller may
read it, so a hidden repository suggests nothing.
"""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain

from brain_server.search import words
from brain_server.search.backend import KeywordIndex, Match
from brain_server.search.finding.looking import Look
from brain_server.search.passages import load_passages
from brain_server.search.query import Term

_HYPHENATED = re.compile(r"(?<![^\W_])[^\W_]++(?:[-‐‑][^\W_]++)++")
_SHORTEST_PREFIX = 4
_SHORTEST_CODE = 7  # as much as Git shows of a hash; `item1` is not the start of `item10`
_SHORTEST_TYPO = 5
_LONG_WORD = 9  # it may have two mistakes
_LONGEST_ENDING = 6  # that a stemmer removes
_LONGEST_WORD = 64
_LIKENESS = 0.8
_PASSAGES_READ = 8
_MOST_COMPLETIONS = 3


def hyphenated_words(text: str) -> dict[str, str]:
    """Each such word of the text, by how it reads without its hyphens."""
    return {"".join(words.EXACT.analyze(word)): word for word in _HYPHENATED.findall(text)}


def may_be_misspelled(word: str) -> bool:
    """Whether it has the form of a word that is worth another try."""
    if word.isdigit() or words.UNSPACED_RUN.search(word):
        return False
    shortest = _SHORTEST_PREFIX if word.isalpha() else _SHORTEST_CODE
    return shortest <= len(word) <= _LONGEST_WORD


def respellings(look: Look, term: Term, *, is_spelled_right: bool) -> list[str]:
    """The likeliest words for it that the caller's sessions have."""
    may_be_typo = not is_spelled_right and term.word.isalpha() and len(term.word) >= _SHORTEST_TYPO
    for keywords in (look.index.prose, look.index.tools):
        attempts = _same_letters(keywords, term.word)
        if may_be_typo:
            attempts = chain(attempts, _near_spellings(keywords, term))
        for match in attempts:
            look.deadline.check()
            hits = keywords.search(match, look.where, _PASSAGES_READ)
            if not hits:
                continue
            passages = load_passages(look.sessions, dict(hits), {})
            text = "\n".join(passage.text for passage in passages.values())
            if found := _likeliest(term.word, text, may_be_typo=may_be_typo):
                return found
    return []


def _same_letters(keywords: KeywordIndex, word: str) -> Iterator[Match]:
    """The word in two parts, and then as the start of a longer one."""
    if word.isalpha():
        yield keywords.either(filter(None, map(keywords.phrase, words.spellings(word)[1:])))
    yield keywords.starting_with(word)


def _near_spellings(keywords: KeywordIndex, term: Term) -> Iterator[Match]:
    """The surest first."""
    word = term.word
    yield keywords.spelled_like(keywords.kind.spelling(term), edits=1)
    if keywords.kind.analyzer is words.EXACT:  # tool text has no stems, and far more distinct words
        return
    # A mistake near its end changes how a word is stemmed, and so takes the stem further from the right one.
    swapped = [word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)]
    yield keywords.any_word(words.STEMMED.analyze(" ".join(swapped)))
    if len(word) >= _LONG_WORD:
        yield keywords.spelled_like(term.stem, edits=2)
        for cut in range(1, min(_LONGEST_ENDING, len(word) - _SHORTEST_TYPO) + 1):
            yield keywords.any_word([word[:-cut]])


def _likeliest(word: str, text: str, *, may_be_typo: bool) -> list[str]:
    if hyphenated := hyphenated_words(text).get(word):
        return [hyphenated]
    counts = Counter(words.EXACT.analyze(words.indexable(text)))
    longer = [other for other, _ in counts.most_common() if other.startswith(word)]
    if longer or not may_be_typo:
        return longer[:_MOST_COMPLETIONS]
    return get_close_matches(word, counts, n=1, cutoff=_LIKENESS)
