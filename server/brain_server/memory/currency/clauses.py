"""The clauses of a text that say how things are, without the words that only give a reason, a source or a date."""

from collections.abc import Iterator
from enum import IntEnum, auto
from itertools import pairwise
from typing import NamedTuple

from brain_server.memory.terms import VERBS, vocabulary
from brain_server.memory.terms.tokens import Tag, Token, tokens
from brain_server.memory.terms.vocabulary import AUXILIARIES, JOINERS, PREPOSITIONS, PRONOUNS, any_of
from brain_server.search.sentences import Span, sentences
from brain_server.search.timewords import MONTHS

READ_CHARS = 1500  # a longer text is a document, and only its start is read

_NOW = any_of(r"""
    (?<!for )now | no longer | any ?more | these days | nowadays | (?:going|moving) forward | from (?:today|here on)
    at this point | instead | after all | actually | turns out | correction | as of | since (?:the|last|\w+ left)
    ^(?:i |we )?(?:just )?(?:checked|queried|looked|verified|measured|connected|logged in|ran|read) | i just
    ^(?:after|following) the | (?:taken|took|takes) over | inherited | handed | passed to | from this \w+ on
""")
_CHANGED = any_of(rf"""
    (?<!is )(?<!are )(?<!be )(?:{"|".join(vocabulary.CHANGE_VERBS.split())})(?= .{{0,200}}\b(?:to|into)\b)
    (?:replaced|swapped)(?= .{{0,200}}\bwith\b) | pushed back | (?:was|been) pushed | (?:landed|settled) on
    (?:agreed|decided) to (?:raise|lower|move|switch) | (?:went|gone|goes|came|is|are) (?:up|down|back) to
""")
_DOUBT = any_of(r"""
    maybe | perhaps | might | could | would | possibly | probably | consider(?:ing)? | propos\w+ | suggest\w* | idea
    recommend\w* | think(?:s|ing)? | if | whether | not sure | unclear | tbd | todo | guess | wants? | evaluating
    (?:hop|plan)\w* to | temporarily | for now | tr(?:y|ied|ying) | (?:this|next) \w+ only | can be \w+ed to
""")
_ONE_MORE = any_of(r"""
    also | too(?=\W{0,3}$) | as well | additional(?:ly)? | another | add(?:s|ed)? | alongside | extra | one of
    co \w+ | (?:is|as) (?:now )?an? (?:\w+ )?(?:owner|maintainer|contact|lead) | \w+ed by \d{1,9}
""")
_ONE_EVENT = any_of("was | were | had | did | took(?! over) | lasted | ran | led | used to | previously")
_NOT_YET = any_of("tomorrow | next (?:week|month|quarter|year|sprint|release)")
_UNCHECKED = any_of(r"will | \w+'ll | going to | let's | should | says? | told | according to")
_SOURCE_OR_REASON = any_of(r"""
    ^(?:since|after|following|as of|according to|per) \w+(?: \w+){0,4}?(?=,| (?:the|we|our)\b)
    ^(?:\w+ ){1,4}(?:says?|said|told|agreed|decided|confirmed)(?: that|(?= (?:the|our)\b))
    ^(?:correction|update|decision): | ^\w+(?= (?:raised|lowered|extended|shortened|increased|reduced|cut) the )
    (?:because|since|which|although|following|due to|thanks to|now that|as (?:of|we|it|they|part of)
    so (?:that|(?:\w+ ){1,3}(?:can|could|don't|won't)) | to (?:save|avoid|stop|prevent|keep|fix))\b[^,;:]{0,300}
""")
# Only of a change: in "the timeout after the handshake", the same words say which timeout is meant.
_OCCASION = any_of(rf"""
    after (?:the|a|an|our|last) [^,;:]{{1,300}} | (?:after|when|once) (?:\w+ ){{1,3}}\w+ed(?=\W{{0,3}}$)
    in (?:the )?(?:{"|".join(MONTHS)}|spring|summer|autumn|winter) | (?:over|at) the (?:weekend|start of the \w+)
    (?:last|(?:from )?this) (?:week|month|sprint|quarter|year|morning)(?! only)(?: on)? | ^with (?:\w+ ){{1,3}}in place
    for the (?:\w+ )?(?:launch|update|audit|migration|rollout) | at [^,;:]{{1,40}} request(?=\W{{0,3}}$)
""")
_OPENS_A_SETTING = PREPOSITIONS | {"if", "when", "while", "unless"}
_ONLY_WITH_A_VERB = (AUXILIARIES - {"'s"}) | PRONOUNS | {"now"}


class Change(IntEnum):
    """How plainly a clause says that things were once otherwise."""

    NONE = auto()
    IMPLIED = auto()  # "now", or "I just checked"
    STATED = auto()  # "we moved it to"


class Clause(NamedTuple):
    span: Span  # of the text, with any reason that follows it
    words: list[Token]
    earlier: list[Token]  # what its "it" may stand for
    change: Change
    is_tentative: bool  # it is yet to happen, or is hearsay


def clauses(text: str) -> Iterator[Clause]:
    """Questions, proposals, additions to a list and reports of one event do not say how things are."""
    earlier: list[Token] = []
    for start, end in sentences(text[:READ_CHARS]):
        if end == READ_CHARS < len(text) or (sentence := text[start:end]).rstrip().endswith("?"):
            continue  # what was cut off could change the meaning
        implied = Change.IMPLIED if _NOW.search(sentence) else Change.NONE
        is_changed = implied is Change.IMPLIED or _CHANGED.search(sentence)
        is_tentative = bool(_NOT_YET.search(sentence) or (_UNCHECKED.search(sentence) and not is_changed))
        for aside in (_SOURCE_OR_REASON, _OCCASION) if is_changed else (_SOURCE_OR_REASON,):
            sentence = aside.sub(lambda found: " " * len(found[0]), sentence)  # the rest keeps its place
        parts = _parted(tokens(sentence))
        edges = [start, *(start + words[0].start for words in parts[1:]), end]
        for span, words in zip(pairwise(edges), parts, strict=True):
            if _DOUBT.search(said := " ".join(word.text for word in words)):
                break  # it covers the clauses after it too
            change = Change.STATED if _CHANGED.search(said) else implied
            if not _ONE_MORE.search(said) and (change is Change.STATED or not _ONE_EVENT.search(said)):
                yield Clause(span, words, earlier, change, is_tentative)
            earlier = earlier + words


def _parted(words: list[Token]) -> list[list[Token]]:
    """A stretch with no verb, such as "for partners" or "(sandbox only)", narrows its neighbour and joins it."""
    cuts = [n for n, word in enumerate(words) if not n or word.tag is Tag.MARK or word.text in JOINERS]
    found: list[list[Token]] = [[]]
    is_whole = False
    for stretch in (words[start:end] for start, end in pairwise([*cuts, len(words)])):
        if is_whole and (stretch[0].text == ";" or _has_verb(stretch[1:])):
            found.append([])
        found[-1] += stretch
        is_whole = is_whole or _has_verb(stretch) or any(word.quantity for word in stretch[2:])
    return found


def _has_verb(words: list[Token]) -> bool:
    if len(words) < 2 or words[0].text in _OPENS_A_SETTING:
        return False
    has_object = any(word.tag is Tag.WORD and after.text == "the" for word, after in pairwise(words))
    has_ending = any(word.term in VERBS and word.text.endswith(("s", "ed")) for word in words[1:-1])
    is_report = words[0].is_past and words[1].tag is not Tag.WORD  # "looked at it", not "archived projects"
    return is_report or has_object or has_ending or any(word.text in _ONLY_WITH_A_VERB for word in words)
