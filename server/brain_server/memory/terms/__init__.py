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
_OWN_STEMS = {past: _stemmed(base) for past, base in (vocabulary.IRREGULAR_PAST | {"goes": "go"}).items()}
_OWN_STEMS |= {word + ending: word for word in vocabulary.UNSTEMMED for ending in ("", "s")}


def _stem(word: str, stemmed: str) -> str:
    if own := _OWN_STEMS.get(word):
        return own
    if len(word) <= 4 and _PLURAL_ACRONYM.fullmatch(word):
        return word[:-1]
    return stemmed[:-1] if stemmed.endswith("ue") else stemmed or word  # "queue" and "queued"


def stem(phrase: str) -> str:
    """Of one word in lower case, or of two that are joined by an underscore."""
    return "_".join(map(stem, phrase.split("_"))) if "_" in phrase else _stem(phrase, _stemmed(phrase))


_GROUPS = [[stem(word) for word in group.split(":")] for group in vocabulary.SYNONYMS.split()]
_TERMS = {member: group[0] for group in _GROUPS for member in group}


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


# Verbs that fit almost any statement, so that two statements with different ones may say the same.
VAGUE = term_set("""be have do get go run use set cover sit stand live happen come stay allow give make put work take
    need want try see look know think find tell say show mean seem become remain reach hold occur land fall handle
    manage let accept decide agree settle choose pick adopt standardise standardize opt stick prefer carry continue
    finish help exist apply locate define provide offer perform reside schedule turn""")
# These say where a thing is or what does it, which is what "we moved it to X" speaks of.
PLACING = term_set("""store host serve deploy send deliver route track report power process ship push listen execute
    base generate render live go manage handle""")
_OTHER_VERBS = term_set("""retain begin end expire last own lead cost charge pay bill log build release stop close limit
    throttle retry poll refresh rotate renew encrypt hash sign issue compile parse cache queue point default target pass
    crash time wait save fetch sync restart reboot delete purge create disable approve merge format name meet validate
    verify scan monitor alert page flush install pin skip avoid ask query confirm compress batch split write cancel fire
    depend support include contain call require import publish add read connect block review test check fix enable""")

# Nouns that name a property which has one value at a time.
ATTRIBUTES = term_set("""limit minimum retain expire timeout own oncall cost price interval port version provider rate
    threshold budget quota region branch format language framework manager runner strategy policy mode engine address
    url host contact lead deadline schedule algorithm protocol encoding timezone currency licence name prefix location
    path directory channel capacity concurrency delay target objective sla slo temperature colour theme font status""")
# Nouns that are often left out: "the pool size" is "the pool".
MEASURES = term_set("size time length duration period number count amount level window value setting default")
_LIGHT_NOUNS = term_set("""service system tool application team platform tier plan account project repository thing
    stuff way people code current new old previous existing entire whole total overall official standard main general
    actual real proper file type kind part side point step use usage detail info information question answer decision
    fact day week month year long big large often live solution option effective immediately everything anything
    something nothing one first last next right good sure change update status record approach couple few several lot
    second minute hour morning afternoon evening sprint note""")
# A statement about one member of such a set says nothing of the others.
QUALIFIERS = term_set("""prod staging dev local sandbox qa preview canary demo ios android windows linux macos web
    mobile desktop inbound outbound internal external public private primary secondary free paid premium enterprise pro
    trial weekday weekend minimum soft hard idle read admin guest anonymous legacy""")
CHANGE = term_set(vocabulary.CHANGE_VERBS)
VERBS = VAGUE | CHANGE | PLACING | _OTHER_VERBS
PREDICATES = VERBS | ATTRIBUTES  # they say something of a thing, and name none
GENERAL = VAGUE | MEASURES | _LIGHT_NOUNS
