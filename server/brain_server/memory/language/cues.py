"""Turns of phrase that say how a sentence is meant."""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})(?!\w)".replace("'", "['’]"), re.IGNORECASE)


_CHANGE = _any(
    r"(?<!for )(?<!right )now|no longer|any ?more|these days|nowadays|henceforth|going forward|instead",
    r"as of|effective|from (?:today|tomorrow|next|this|here on)|starting (?:today|tomorrow|next|this|in|from|on)",
    r"since (?:the|last|this|yesterday|today|\w+day)|new (?:\w+ ){0,3}(?:is|are)|(?:the|our) new \w+(?= (?:of|for))",
    r"correction|update(?=:)|actually|in fact|turns out|changed?|switched|moved|migrated|replaced|renamed",
    r"(?:taken|took|takes|taking) over|handed|inherited|(?:up|down) from|(?:went|gone) (?:up|down)|back to",
    r"previous(?:ly)?|formerly|used to|out of date|outdated|obsolete|supersedes|after all|reassigned",
)
_ADDITIVE = _any(
    r"also|too(?= ?$)|as well|additional(?:ly)?|in addition|another|adds?|added|alongside|plus|extra",
    r"a second|one of|among|co ?-?(?:own|maintain|lead)\w*|(?:is|as) an? (?:\w+ )?(?:owner|maintainer|contact)",
)
_HEDGE = _any(
    r"maybe|perhaps|might|could(?!n)|would(?!n)|possibly|probably|consider(?:ing)?|propos\w+|suggest(?:s|ed|ing|ion)",
    r"idea|wonder\w*|thinking (?:about|of)|what if|whether|not sure|unsure|unclear|unconfirmed|tbd|todo|i think",
    r"guess|wants? to|wanted|hop(?:e|es|ing) to|plan(?:s|ning)? to|ask(?:ed|s|ing)|temporar\w+|experiment\w*",
    r"tr(?:y|ied|ying)|evaluat\w+|looking (?:at|into)|on my (?:machine|laptop|branch)|for (?:this|one) (?:test|run)",
)

_NOT = r"(?:did|does|do|would|will|could|can|has|have|had|is|was|are|were)(?: ?not|n't)|won't|can't|never"
_GAVE_UP = _any(
    rf"(?:{_NOT}) (?:\w+ ){{0,2}}?(?:work(?:ed)?|help(?:ed)?|pan out|cut it|fly|pay off|scale|viable|worth it"
    r"|feasible|an option|improved?|solved?|fix(?:ed)?|change anything|make (?:a|any) \w* ?\w+|move the needle)",
    r"no (?:luck|good|joy|dice|go|use)|dead[ -]end|non-?starter|waste of|in vain|to no avail|went nowhere",
    r"(?:no|zero|little) (?:\w+ )?(?:difference|effect|improvement|gain|benefit|speed-?up)|changed nothing",
    r"revert(?:ed|ing)|undid|undone|roll(?:ed|ing) (?:\w+ ){0,2}back|back(?:ed|ing) (?:\w+ ){0,2}out",
    r"(?:took|ripped|pulled|taking|tore) (?:it|that|them|this) (?:back )?out|(?:put|changed|switched|set) (?:it|that|them) back",
    r"(?:turned|switched) (?:it|that|them) (?:back \w+|off)|(?:went|going|gone|switched) back to|removed (?:it|them) again",
    r"(?:gave|giving|given) up|abandon(?:ed|ing)|scrapped|ruled out|backfired|not worth|do(?:n't| not) bother",
    r"(?:made|makes|making|got|gets|was|were|even|only) (?:\w+ ){0,3}(?:worse|slower)|was a (?:mistake|bust|disaster)",
    r"failed to (?:fix|help|solve|improve)|did nothing|threw (?:it|that|them) away",
)
_ATTEMPT = re.compile(
    r"\b(?:tried|attempt(?:ed|ing)|experiment(?:ed)?|trial(?:l?ed)|spiked?|prototyped?|gave \w+(?: \w+)? a (?:go|shot|try))\b",
    re.IGNORECASE,
)
_DOING = re.compile(
    r"\W*(?:i |we )?(?!(?:no|some|any|every)thing|during|fixed|fixing|reproduced|found|confirmed|noticed|investigat|reading|looking|start|working)[a-z]{2,}(?:ing|ed)\b",
    re.IGNORECASE,
)
_WENT_WRONG = _any(
    r"fail(?:s|ed)|br(?:oke|eaks)|crash(?:es|ed)|died|dies|hangs|hung|deadlock(?:s|ed)|segfault\w*|corrupt(?:s|ed)",
    r"time[sd] out|oom\w*|(?:ran|runs) out of|too (?:slow|big|large|expensive|costly|flaky|noisy|many|much)|blew up",
    r"still (?:\w+ )?(?:fail|flak|hang|crash|leak|time|slow|broken|happen|there|see|get|drop|occur)\w*",
    r"same (?:error|failure|problem|result|crash)|regress(?:ed|es|ion)|incompatible|unusable|fell over|chok(?:es|ed)",
    r"no (?:faster|better)|slower|worse",
)
_OBSTACLE = _any(rf"but|however|unfortunately|{_NOT}")
_WENT_WELL = _any(
    r"(?<!not )(?<!n't )(?:works|worked)(?! (?:around|on|only|locally|but|until|for))|that (?:fixed|solved) it|did the trick",
    r"no longer (?:fail|crash|hang|time|break)\w*|(?:pass(?:es|ing)?|green|fine) now|now pass\w*|all green|keeping it",
    r"(?:nothing|none|0|no tests?) (?:\w+ )?(?:broke|failed)|no regressions?",
)
_IN_HINDSIGHT = _any(
    r"did(?: not|n't)|revert(?:ed|ing)|roll(?:ed|ing) (?:\w+ )?back|back(?:ed|ing) (?:\w+ )?out|dead[ -]end|no luck",
    r"(?:gave|giving) up|abandon(?:ed|ing)|ruled out|made (?:\w+ ){1,3}(?:worse|slower)|(?:made|had) no|approach",
)
_TRYING = _any(r"try(?:ing)?|let me|let's|I'll|I will|going to")
_REFERS_BACK = re.compile(r"\W*(?:hmm|unfortunately|no|still|that|this|it)\b", re.IGNORECASE)
_SUPPOSING = _any(r"if|in case|whether|unless|can be|to be|should be|must be")

_ANSWER = _any(
    r"answer(?:ed|s)?|confirm(?:ed|s)|repl(?:y|ied)|says?|said|told|turns out|heard back|got back|found out|resolved",
    r"according to|checked|verified|clarified|settled|decided|agreed|signed off|yes|re(?=:)",
)
_STILL_OPEN = _any(
    r"still (?:\w+ )?(?:open|waiting|unknown|unclear|need|don't|no)|waiting (?:on|for|to)|no (?:answer|reply|word|idea)",
    r"do(?:n't| not) know|not (?:yet )?(?:sure|known|clear|decided)|unanswered|(?:need|have|going) to (?:ask|find|check)",
    r"will (?:ask|check|find)|have(?:n't| not) heard|whether|unclear|unknown|chasing|looking into|investigating",
)
_ASKING = _any(r"asked|emailed|pinged|wondering|opened a ticket")


def announces_change(sentence: str) -> bool:
    return bool(_CHANGE.search(sentence))


def is_additive(clause: str) -> bool:
    return bool(_ADDITIVE.search(clause))


def is_hedged(sentence: str) -> bool:
    """A question, a proposal or a trial says nothing of how things are."""
    return sentence.rstrip().endswith("?") or bool(_HEDGE.search(sentence))


def reports_failure(text: str) -> bool:
    """Whether it tells of something that was tried and did not work, which a bug report does not."""
    verdicts = [found for found in _GAVE_UP.finditer(text) if not _is_supposed(text, found.start())]
    if not verdicts and (attempt := _ATTEMPT.search(text)):
        verdicts = [*_WENT_WRONG.finditer(text, attempt.end()), *_OBSTACLE.finditer(text, attempt.end())]
    elif not verdicts and _DOING.match(text):
        verdicts = [found for found in _WENT_WRONG.finditer(text) if not _is_supposed(text, found.start())]
        verdicts = [found for found in verdicts if not _names_a_problem(text, found.start())]
    else:
        return bool(verdicts)
    return bool(verdicts) and not _WENT_WELL.search(text, max(0, verdicts[0].start() - 20))


def gave_up(text: str) -> bool:
    """A stricter test, for chat: there most failures are passing errors, and most "doesn't work" a complaint."""
    if text.rstrip().endswith("?") or not reports_failure(text):
        return False
    return bool(_ATTEMPT.search(text) or _DOING.match(text) or _IN_HINDSIGHT.search(text))


def is_attempt(text: str) -> bool:
    return bool(_TRYING.search(text))


def refers_back(text: str) -> bool:
    return bool(_REFERS_BACK.match(text))


def _is_supposed(text: str, position: int) -> bool:
    return bool(_SUPPOSING.search(re.split(r"[.;:,!?]\s", text[max(0, position - 80) : position])[-1]))


def _names_a_problem(text: str, position: int) -> bool:
    """As in "retrying failed uploads" or "removed the test that hangs"."""
    before = text[max(0, position - 60) : position].lower().split()
    return (
        len(before) < 2 or before[-1] in ("the", "a", "of", "for", "that", "which", "on") or "why" in before
    )


def gives_answer(text: str) -> bool:
    return bool(_ANSWER.search(text))


def leaves_open(text: str) -> bool:
    asking = bool(_ASKING.search(text)) or text.rstrip().endswith("?")
    return bool(_STILL_OPEN.search(text)) or (asking and not gives_answer(text))
