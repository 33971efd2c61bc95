"""The few rules of English that Brain has. docs/currency.md gives examples.

`replaces`, `calls_off` and `answers` hide a statement, so they know only wordings that leave no doubt, and whatever
they miss is left to the scorer. The rest only choose labels.
"""

import re
from functools import cached_property
from typing import NamedTuple

from brain_server.memory.terms import SLIGHT, any_of, terms, tokens
from brain_server.search.sentences import sentences

_LONGEST_CLAIM = 300  # characters
_ANSWERED_SHARE = 0.75  # of a question's terms

_CHANGE_VERBS = """raised lowered increased decreased reduced bumped cut extended shortened changed moved switched
    migrated upgraded downgraded"""
_CHANGED = "|".join(_CHANGE_VERBS.split())

# Where these stand, a sentence does not simply say how things are.
_DOUBT = any_of(r"""
    maybe | perhaps | might | may | could | would | should | will | \w+'ll | if | whether | unless | until | probably
    was | were | also | too | another | only | tried | for now | temporarily | sometimes | says? | said
""")
_ANNOUNCEMENT = any_of(rf"""
    (?:(?:we|i)(?:'ve| have)? |(?:was|were|has|have)(?: been)? )?(?P<verb>{_CHANGED})(?= .{{0,200}}\bto\b|\ to\b)
    (?<!for )now | from now on | these days
""")
_REASON = re.compile(r",? (?:because|since|following|due to|so that|so) ", re.IGNORECASE)
_MORE_THAN_A_REASON = re.compile(r"[;,]| and | but ")
_NOT_OF_THE_SUBJECT = frozenset({"the", "a", "an", "our", "is", "are", "to", "at"})
_HAS_ONE_AMOUNT = any_of(r"""
    limit(?:ed)? | cap(?:ped)? | max(?:imum)? | min(?:imum)? | expires? | retained | kept | costs? | lasts? | valid
""")
_PLURAL = re.compile(r" [a-z]{2,30}s\b")
_OWNERS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<owner>[^,;:]{1,40}?) (?:owns|has taken over|took over) (?P<thing>[^,;:]+)",
        r"(?P<thing>[^,;:]+) (?:is|are) owned by (?P<owner>[^,;:]{1,40})",
        r"the owner of (?P<thing>[^,;:]+) is (?P<owner>[^,;:]{1,40})",
    )
]
_ONE_NAME = re.compile(r"(?:[Tt]he )?[\w@.-]+(?: [A-Z][\w-]*| team)?")


def _factors(dimension: str, table: str) -> dict[str, tuple[str, float]]:
    rows = (row.split("=") for row in table.split())
    return {name: (dimension, float(factor)) for names, factor in rows for name in names.split(",")}


_UNITS = {
    **_factors("time", "ms,millisecond=0.001 s,sec,second=1 min,minute=60 h,hr,hour=3600 d,day=86400"),
    **_factors("time", "week=604800 month=2592000 year=31536000"),
    **_factors("size", "byte=1 kb,kib=1024 mb,mib=1048576 gb,gib=1073741824 tb,tib=1099511627776"),
    **_factors("share", "%,percent=1"),
}
_SPELLED = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_AMOUNT = re.compile(
    rf"""(?<![\w./:-])(?P<currency>[$€£¥])?
    (?P<number>\d{{1,18}}(?:[.,:]\d{{1,9}}){{0,5}}|{"|".join(_SPELLED)})
    (?:[ ]?(?P<unit>{"|".join(_UNITS)})s?|(?P<suffix>[ ]?[ap]m|k))?(?![\w-])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_WORD = re.compile(r"[^\s,;.]+(?:\.[^\s,;.]+)*")

_MOVE = re.compile(
    rf"""(?P<subject>.{{0,200}}?\b(?:{_CHANGED})\b.{{0,200}}?)\bfrom[ ](?P<old>.{{1,60}}?)[ ]to[ ](?P<rest>.+)""",
    re.IGNORECASE | re.VERBOSE,
)
_IS_A_VALUE = re.compile(r"\S+|(?:the |[A-Z\d]\S* )\S+(?: [A-Z]\S*)?")  # as "run hourly" is not
_NARROWING = any_of("for | in | on | when | except | but | and")
_NO_LONGER = any_of("no longer")
_PURPOSE = re.compile(r" (?:for|as) (?!.*\band\b)")
_WITHDRAWAL = re.compile(
    r"\W{0,3}(?:we |please )?(?:do not|don['’]t|will not|won['’]t|no need to|decided not to) (?P<step>[^,;:]+)",
    re.IGNORECASE,
)
_AFTER_ALL = any_of("after all | any ?more")
_CONDITION = any_of("until | unless | before | without | yet | if | when | while")
_SEVERAL_STEPS = re.compile(r"[;,]| and | then |[.!] ")
_ANSWER = re.compile(r"\W{0,3}answer(?:ed)?\b[^:?]{0,80}:", re.IGNORECASE)

_CHANGE = any_of(rf"""
    {_CHANGED} | replaced | swapped | dropped | reverted | renamed | updated | now | no longer | any ?more | instead
    these days | going forward | from today | as of | after all | turns out | actually | correction | handed
    (?:taken|took) (?:it )?over | settled on | from this \w+ on | ^(?:since|after|following) the
""")
_CALLING_OFF = any_of(r"""
    cancell?\w* | call\w* off | scrap\w* | shelv\w+ | postpon\w+ | abandon\w* | veto\w* | drop\w* | on hold
    scratch | hold\w* off | against | not | \w+n't | no need | skip\w* | forget | stop\w* | is (?:off|dead)
""")
_ONE_MORE = any_of(r"also | too(?=\W{0,3}$) | as well | additional\w* | another | adds")
_REMINDER = any_of("(?:do not|don't) forget")
_NEGATION = any_of(r"not | never | \w+n't | disabled | off")
_EITHER_WAY = any_of(r"\w+n't | enabled | disabled")
_CHOOSING = any_of(r"is | are | will | \w+'ll | let's | agreed | decided | going with | owns")
_GIVEN_UP = any_of(r"""
    (?:did|does|would|will|could|is|wo)(?: ?not|n't) (?:\w+ ){0,2}?(?:work|help|pan out|scale|improve|solve|fix|change)
    no (?:luck|good|joy|use|help) | (?:no|zero|little) (?:\w+ )?(?:difference|effect|improvement|gain) | nope
    dead[ -]end | non-?starter | a bust | changed nothing | backfired | not worth | went nowhere | don't bother
    revert(?:ed|ing) | undid | undone | (?:roll|back)(?:ed|ing) (?:\w+ ){0,2}(?:back|out) | (?:went|going) back to
    (?:took|ripped|pulled) (?:\w+ ){1,2}(?:back out|out again) | (?:dropped|removed) (?:it|that|them) again
    (?:put|changed|switched|set|turned) (?:it|that|them) (?:back|off) | ruled (?:\w+ )?out | abandoned (?:it|that|the)
    (?:made|makes|got|was|even|only|ended up) (?:\w+ ){0,3}(?:worse|slower) | (?:gave|giving) up
""")
_TRIED = any_of("tried | attempted | experimented | spiked | prototyped | had a go")
_WENT_WELL = any_of(
    r"(?<!not )(?<!n't )(?:works|worked)(?! (?:only|locally|but)) | fixed it | faster | helped"
)
_SUPPOSING = any_of("if | in case | whether | unless | can be")


class Amount(NamedTuple):
    """Equal for "1 hour" and "60 minutes"."""

    kind: str  # "time", "size", "share", a currency, "clock", or "number"
    value: float | str


class Claim(NamedTuple):
    """A sentence as its values, which are amounts or an owner, and its other words."""

    subject: tuple[str, ...]  # in order, with the kind of each amount in its place
    values: tuple[Amount, ...]
    single: tuple[bool, ...]  # for each value, whether the wording shows that there is only one at a time
    is_change: bool


class Reading:
    """What the rules make of a statement. Later sentences may lean on the first, so only that can be certain.

    Most comparisons end at their first question, so each part is worked out when it is asked for.
    """

    def __init__(self, text: str) -> None:
        start, end = next(sentences(text), (0, 0))
        self._text = text
        self._rest = text[end:]
        self._sentence = " ".join(text[start:end].split()).rstrip(".!")
        self._main_clause, *self._reason = _REASON.split(self._sentence, maxsplit=1)

    @cached_property
    def first(self) -> str:
        """Its first sentence, without a reason. Empty if there is any doubt about what that says."""
        unannounced = _ANNOUNCEMENT.sub("", f"{self._main_clause} {self._rest}")
        is_doubtful = "?" in self._sentence or _DOUBT.search(unannounced)
        return "" if is_doubtful or len(self._main_clause) > _LONGEST_CLAIM else self._main_clause

    @cached_property
    def is_alone(self) -> bool:
        """Whether the first sentence says nothing but that."""
        return not _MORE_THAN_A_REASON.search("".join(self._reason))

    @cached_property
    def claim(self) -> Claim | None:
        return _claim(self.first)

    # These are guesses.

    @cached_property
    def says_a_change(self) -> bool:
        return bool(_CHANGE.search(self._text))

    @cached_property
    def is_negated(self) -> bool:
        return bool(_NEGATION.search(self._sentence))

    @cached_property
    def seems_to_choose(self) -> bool:
        """One thing, where there can be only one."""
        return bool(_CHOOSING.search(self._sentence))

    @cached_property
    def seems_to_call_off(self) -> bool:
        is_only_a_caution = _CONDITION.search(self._sentence) or _REMINDER.search(self._text)
        return bool(_CALLING_OFF.search(self._text) and not is_only_a_caution)

    @cached_property
    def adds_one_more(self) -> bool:
        """To a list, so that it takes the place of nothing."""
        return bool(_ONE_MORE.search(self._sentence))


def amounts(text: str) -> set[Amount]:
    """All that a text gives."""
    return set(map(_amount, _AMOUNT.finditer(text)))


def replaces(new: Reading, old: Reading) -> bool:
    """Whether the new statement leaves no room for the old one's first sentence."""
    if not (new.first and old.first and old.is_alone):
        return False
    return _gives_another_value(new, old) or _moves_from(new.first, old.first) or _ends(new.first, old.first)


def calls_off(text: str, step: str) -> bool:
    """Whether a text opens by saying, in the step's own words, that the step is not to be taken."""
    start, end = next(sentences(text[:_LONGEST_CLAIM]), (0, 0))
    sentence = text[start:end]
    withdrawal = _WITHDRAWAL.match(sentence)
    if not withdrawal or _CONDITION.search(sentence) or _SEVERAL_STEPS.search(step) or "?" in sentence:
        return False
    withdrawn = _spelled(_AFTER_ALL.sub("", _REASON.split(withdrawal["step"])[0]))
    planned = _spelled(step)
    if _AFTER_ALL.search(sentence):
        return len(withdrawn) > 1 and planned[: len(withdrawn)] == withdrawn
    return planned == withdrawn


def answers(text: str, question: str) -> bool:
    """Whether a text calls itself an answer, and is in the question's words."""
    if not _ANSWER.match(text):
        return False
    start, end = next(sentences(question), (0, 0))
    asked = terms(question[start:end]) - SLIGHT
    return len(asked) > 1 and len(asked & terms(text)) >= _ANSWERED_SHARE * len(asked)


def are_alike_but_for_a_not(first: str, second: str) -> bool:
    """Whether two sentences have the same words, apart from those that say yes or no."""
    return terms(_EITHER_WAY.sub("", first)) - SLIGHT == terms(_EITHER_WAY.sub("", second)) - SLIGHT


def reports_failure(text: str) -> bool:
    """Whether a text seems to tell of something that was tried in vain, which a bug report does not."""
    for start, end in sentences(text):
        verdict = _GIVEN_UP.search(text, start, end)
        if verdict and not _SUPPOSING.search(text, start, verdict.start()):
            return True
    attempt = _TRIED.search(text)
    return bool(
        attempt and not _WENT_WELL.search(text, attempt.end())
    )  # people seldom say "tried" of what worked


def _claim(sentence: str) -> Claim | None:
    announcement = _ANNOUNCEMENT.search(sentence)
    plain = " ".join(_ANNOUNCEMENT.sub("", sentence).split())
    for pattern in _OWNERS:
        found = pattern.fullmatch(plain)
        if found and _ONE_NAME.fullmatch(found["owner"]):
            owner = Amount("owner", " ".join(_spelled(found["owner"])))
            is_change = bool(announcement) or " over " in plain
            return Claim(("#owner", *_spelled(found["thing"])), (owner,), (True,), is_change)

    subject: list[str] = []
    values = []
    single = []
    place = 0
    for found in _AMOUNT.finditer(plain):
        amount = _amount(found)
        subject += [*_spelled(plain[place : found.start()]), f"#{amount.kind}"]
        values.append(amount)
        single.append(_is_single(amount, found, announcement))
        place = found.end()
    subject += _spelled(plain[place:])
    if not values or len(subject) == len(values):
        return None
    return Claim(tuple(subject), tuple(values), tuple(single), bool(announcement))


def _is_single(amount: Amount, place: re.Match[str], announcement: re.Match[str] | None) -> bool:
    """A limit is. A service can open two ports, and reminders can go out after 3 days and after 7."""
    before = place.string[: place.start()]
    if before.endswith((" is ", " are ")):
        return True
    if announcement and announcement["verb"]:
        return before.endswith(" to ")
    is_measure = amount.kind not in ("number", "clock")
    if _HAS_ONE_AMOUNT.search(before):
        return is_measure or before.endswith((" to ", " at "))
    if not announcement:
        return False
    is_a_count = announcement.start() < place.start() and _PLURAL.match(place.string, place.end())
    return is_measure or bool(is_a_count)


def _amount(found: re.Match[str]) -> Amount:
    number = found["number"].lower().replace(",", "")
    if number in _SPELLED:
        number = str(_SPELLED.index(number) + 1)
    suffix = (found["suffix"] or "").strip().lower()
    if ":" in number or suffix in ("am", "pm"):
        return Amount("clock", number + suffix)
    if found["unit"] and number.count(".") < 2:
        kind, factor = _UNITS[found["unit"].lower()]
        return Amount(kind, round(float(number) * factor, 6))
    return Amount(found["currency"] or "number", number + suffix)  # as text, since 3.10 is not 3.1


def _spelled(text: str) -> list[str]:
    """Not stemmed, which would make "production" and "product" one word."""
    return [word.removesuffix("s") for word in _WORD.findall(text.lower()) if word not in _NOT_OF_THE_SUBJECT]


def _gives_another_value(new: Reading, old: Reading) -> bool:
    if not (old.claim and new.claim) or new.claim.subject != old.claim.subject:
        return False
    differing = [place for place, value in enumerate(new.claim.values) if value != old.claim.values[place]]
    return len(differing) == 1 and (new.claim.single[differing[0]] or old.claim.single[differing[0]])


def _moves_from(new: str, old: str) -> bool:
    """As "we moved sessions from Redis to Postgres" does from "sessions are stored in Redis"."""
    move = _MOVE.fullmatch(new)
    if not move or _NARROWING.search(move["rest"]) or not _IS_A_VALUE.fullmatch(move["rest"]):
        return False
    subject = terms(move["subject"]) - terms(_CHANGE_VERBS)
    value = terms(move["old"])
    said = [token.term for token in tokens(old) if token.term]
    if not (subject and value) or set(said[-len(value) :]) != value:
        return False
    before_value = said[: -len(value)]
    return subject in (set(before_value), set(before_value[:-1]))  # which may end with a verb


def _ends(new: str, old: str) -> bool:
    """As "we no longer use Redis" does "we use Redis for the job queue"."""
    if not _NO_LONGER.search(new):
        return False
    ended = _spelled(_NO_LONGER.sub("", new))
    return ended in (_spelled(old), _spelled(_PURPOSE.split(old)[0]))
