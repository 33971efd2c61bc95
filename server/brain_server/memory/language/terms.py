"""Text as the ideas that it mentions. A term stands for a word in all its forms and exact synonyms."""

import re
from collections import defaultdict
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise

from brain_server.memory.language import lexicon
from brain_server.search import words

CHUNK = re.compile(r"[#@]?[^\W_]+(?:[_./:@-]+[^\W_]+)*")
_CODE = re.compile(r"[_./:@#]|[^\W\d_]-?\d|\d[^\W\d_]|[a-z][A-Z]")
_PLURAL_ACRONYM = re.compile(r"(?:[^aeiouys\W\d]{2,3}|[cg]pu)s")
# The stemmer would make these the same as other words.
_UNSTEMMED = frozenset(lexicon.UNSTEMMED.split())
_BASES = lexicon.IRREGULAR_PAST | {"goes": "go", "indices": "index", "children": "child"}
_LONGEST_CHUNK = 200


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Of one word in lower case."""
    if (singular := word if word in _UNSTEMMED else word.removesuffix("s")) in _UNSTEMMED:
        return singular
    if _PLURAL_ACRONYM.fullmatch(word):
        return word[:-1]
    base = "".join(words.STEMMED.analyze(_BASES.get(word, word))) or word
    return base[:-1] if base.endswith("ue") else base  # the stemmer parts "queue" from "queued"


def _groups(sign: str) -> list[list[str]]:
    lines = files(__package__).joinpath("thesaurus.txt").read_text(encoding="utf-8").splitlines()
    groups = [line.replace(sign, " ").split() for line in lines if sign in line and not line.startswith("#")]
    return [["_".join(map(stem, entry.split("_"))) for entry in group] for group in groups]


_SAME = {member: group[0] for group in _groups("=") for member in group}
_NEAR_GROUPS = [[_SAME.get(member, member) for member in group] for group in _groups("~")]
_KIND_GROUPS = [[_SAME.get(member, member) for member in group] for group in _groups(":")]
_PHRASES = {
    tuple(entry.split("_")): _SAME.get(entry, entry)
    for group in (*_groups("="), *_groups("~"))
    for entry in group
    if "_" in entry
}
KINDS = {member: group[0] for group in _KIND_GROUPS for member in group[1:]}


def _near() -> dict[str, frozenset[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for group in (*_NEAR_GROUPS, *KINDS.items()):
        for member in group:
            found[member].update(group)
    return {member: frozenset(others - {member}) for member, others in found.items()}


_NEAR = _near()


def term(word: str) -> str:
    base = stem(word)
    return _SAME.get(base, base)


def phrase(first: str, second: str) -> str | None:
    """The term of two words that mean one thing together."""
    return _PHRASES.get((stem(first), stem(second)))


def near(term_: str) -> frozenset[str]:
    return _NEAR.get(term_, frozenset())


def term_set(spelled: str) -> frozenset[str]:
    return frozenset(map(term, spelled.split()))


def is_code(chunk: str) -> bool:
    """Whether it is a path, an identifier or the like, and so means something only when whole."""
    return bool(_CODE.search(chunk))


def terms(text: str) -> frozenset[str]:
    chunks = CHUNK.findall(text)
    found = {term_ for chunk in chunks for term_ in chunk_terms(chunk)}
    found.update(filter(None, map(_PHRASES.get, pairwise(map(stem, map(str.lower, chunks))))))
    return frozenset(found)


@lru_cache(maxsize=1 << 16)
def chunk_terms(chunk: str) -> tuple[str, ...]:
    """The terms of its parts. A name in code has itself as a term too, and that one comes first."""
    parts = words.EXACT.analyze(words.indexable(chunk))
    found = [term(part) for part in parts if part not in lexicon.FUNCTION_WORDS]
    found += filter(None, (phrase(*pair) for pair in pairwise(parts)))
    whole = [chunk.lower()] if is_code(chunk) and (len(parts) > 1 or not chunk.isalnum()) else []
    return tuple(dict.fromkeys(whole + found if len(chunk) <= _LONGEST_CHUNK else found))


VAGUE = term_set(lexicon.VAGUE_VERBS)
CHANGE = term_set(lexicon.CHANGE_VERBS)
MANY_VALUED = term_set(lexicon.MANY_VALUED_VERBS)
VERBS = VAGUE | CHANGE | MANY_VALUED | term_set(lexicon.OTHER_VERBS)
LIGHT = term_set(lexicon.LIGHT_NOUNS)
ATTRIBUTES = term_set(lexicon.ATTRIBUTES)
MEASURES = term_set(lexicon.MEASURES)
CLASSIFIERS = term_set(lexicon.CLASSIFIERS)
SLOTS = term_set(lexicon.SLOTS)
QUALIFIERS = term_set(lexicon.QUALIFIERS)
CONTRASTS = [term_set(group.replace(":", " ")) for group in lexicon.CONTRASTS.split()]
OPPOSITES = [tuple(map(term, pair.split(":"))) for pair in lexicon.OPPOSITES.split()]
