"""Text as terms. A term stands for a word in all its forms, spellings and synonyms.

Words are split and stemmed as the search index does it. Nothing is cached, so no erased text lingers here.
"""

import re
from importlib.resources import files
from itertools import pairwise

from brain_server.memory.terms import vocabulary
from brain_server.search import words

# A word, or several that are joined as in `pool_size`, `src/app.py` or `#alerts`.
COMPOUND = re.compile(rf"[#@]?(?:{words.WORD.pattern})(?:[_./:@-]{{1,3}}(?:{words.WORD.pattern})){{0,20}}")

_CODE = re.compile(r"[_./:@#]|[^\W\d_]-?\d|\d[^\W\d_]|[a-z][A-Z]")
_PLURAL_ACRONYM = re.compile(r"(?:[^aeiouys\W\d]{2,3}|[cg]pu)s")
_LONGEST_NAME = 200


def _stemmed(word: str) -> str:
    return "".join(words.STEMMED.analyze(word))


# Where the stemmer would join different words ("production", "product") or part the forms of one.
_OWN_STEMS = {
    **{past: _stemmed(base) for past, base in (vocabulary.IRREGULAR_PAST | {"goes": "go"}).items()},
    **{word + ending: word for word in vocabulary.UNSTEMMED for ending in ("", "s")},
}


def _stem(word: str, stemmed: str) -> str:
    if own := _OWN_STEMS.get(word):
        return own
    if len(word) <= 4 and _PLURAL_ACRONYM.fullmatch(word):
        return word[:-1]
    return stemmed[:-1] if stemmed.endswith("ue") else stemmed or word  # "queue" and "queued"


def stem(phrase: str) -> str:
    """Of one word in lower case, or of two that are joined by an underscore."""
    return "_".join(map(stem, phrase.split("_"))) if "_" in phrase else _stem(phrase, _stemmed(phrase))


def _to_first(groups: str) -> dict[str, str]:
    stems = [[stem(word) for word in group.split(":")] for group in groups.split()]
    return {member: group[0] for group in stems for member in group}


_SPELLINGS, _SYNONYMS = _to_first(vocabulary.SPELLINGS), _to_first(vocabulary.SYNONYMS)
_TERMS = _SYNONYMS | {one: _SYNONYMS.get(first, first) for one, first in _SPELLINGS.items()}


def spelling(stem_: str) -> str:
    """Equal for `db` and `database`, but not for `cap` and `limit`, as their terms are."""
    return _SPELLINGS.get(stem_, stem_)


def term(stem_: str) -> str:
    return _TERMS.get(stem_, stem_)


def term_set(spelled: str) -> frozenset[str]:
    return frozenset(term(stem(word)) for word in spelled.split())


def _thesaurus() -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for line in files(__package__).joinpath("thesaurus.txt").read_text(encoding="utf-8").splitlines():
        kind, _, listed = line.partition("#")[0].rpartition(":")
        for group in [term_set(f"{kind} {one}") for one in listed.split()] if kind else [term_set(listed)]:
            found |= {member: found.get(member, frozenset()) | group - {member} for member in group}
    return found


_NEAR = _thesaurus()
PHRASES = frozenset(one for one in (*_TERMS, *_NEAR) if "_" in one)


def near(term_: str) -> frozenset[str]:
    return _NEAR.get(term_, frozenset())


def is_code(compound: str) -> bool:
    """Whether it is a path, an identifier or the like, and so means something as a whole."""
    return len(compound) <= _LONGEST_NAME and bool(_CODE.search(compound))


def terms(text: str) -> frozenset[str]:
    """A name in code gives its parts, and also itself."""
    indexable = words.indexable(text)
    spelled = words.EXACT.analyze(indexable)
    stems = list(map(_stem, spelled, words.STEMMED.analyze(indexable)))
    found = [one for word, one in zip(spelled, stems, strict=True) if word not in vocabulary.FUNCTION_WORDS]
    found += PHRASES.intersection(map("_".join, pairwise(stems)))
    return frozenset([*map(term, found), *map(str.lower, filter(is_code, COMPOUND.findall(text)))])


def key_terms(text: str) -> frozenset[str]:
    """The terms that tell what a text is about."""
    return terms(text) - GENERAL


VAGUE = term_set(vocabulary.VAGUE_VERBS)
CHANGE = term_set(vocabulary.CHANGE_VERBS)
MANY_VALUED = term_set(vocabulary.MANY_VALUED_VERBS)
PLACING = term_set(vocabulary.PLACING_VERBS)
VERBS = VAGUE | CHANGE | MANY_VALUED | PLACING | term_set(vocabulary.OTHER_VERBS)
ATTRIBUTES = term_set(vocabulary.ATTRIBUTES)
MEASURES = term_set(vocabulary.MEASURES)
CLASSES = term_set(vocabulary.CLASSES)
QUALIFIERS = term_set(vocabulary.QUALIFIERS)
GENERAL = VAGUE | MEASURES | CLASSES | term_set(vocabulary.LIGHT_NOUNS)
