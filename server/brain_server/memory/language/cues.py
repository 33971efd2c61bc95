"""Turns of phrase that say how a sentence is meant."""

import re


def any_of(phrases: str) -> re.Pattern[str]:
    """Regular expressions for whole words, parted by new lines or by ` | `. Either apostrophe fits."""
    listed = "|".join(re.split(r"\s*\n\s*| \| ", phrases.strip())).replace("'", "['’]")
    return re.compile(rf"(?<!\w)(?:{listed})(?!\w)", re.IGNORECASE)


_CHANGE = any_of(r"""
    (?<!for )now | no longer | any ?more | these days | nowadays | henceforth | going forward | instead | after all
    (?:landed|settled) on | moving forward | at this point
    as of | effective | from (?:today|tomorrow|next|this|here on) | starting (?:today|tomorrow|next|this|in|from)
    since (?:the|last|this|yesterday|today|\w+day) | new (?:\w+ ){0,3}(?:is|are) | (?:the|our) new \w+ (?:of|for)
    correction | update(?=:) | actually | in fact | turns out | changed | change of | switched | moved | migrated
    replaced | renamed | reassigned | (?:taken|took|takes|taking) over | handed | inherited | stepped in | supersedes
    (?:up|down) from | (?:went|gone|goes|came|come) (?:up|down) | passed to | from here on
    back to | previous(?:ly)? | formerly | used to
    out of date | outdated | obsolete | (?:is|was) (?:wrong|stale)
""")
_ADDITIVE = any_of(r"""
    also | too(?= ?$) | as well | additional(?:ly)? | in addition | another | adds? | added | alongside | plus
    extra | a second | one of | among | co ?-?(?:own|maintain|lead)\w* | joins? | joined
    (?:is|as) an? (?:\w+ )?(?:owner|maintainer|contact)
""")
_ONE_OF_SEVERAL = any_of(
    r"can(?! only) | available (?:in|on) | compatible with | ha(?:s|ve) an? \w+ (?:on|for|in)"
)
_HEDGE = any_of(r"""
    maybe | perhaps | might | could | would | possibly | probably | consider(?:ing)? | propos(?:e[sd]?|ing|al)
    suggest(?:s|ed|ing|ion) | idea | wonder\w* | thinking (?:about|of) | what if | whether | not sure | unsure
    unclear | unconfirmed | tbd | todo | i think | guess | wants? to | wanted | hop(?:e|es|ing) to
    plan(?:s|ning)? to | ask(?:ed|s|ing) (?:if|for|about|us|to) | temporarily | experiment(?:ing|ed) | tr(?:y|ied|ying)
    (?:this|next) \w+ only | just this (?:once|time|week) | one-off
    evaluating | looking (?:at|into) | on my (?:machine|laptop|branch) | for (?:this|one|my) (?:test|run|experiment)
""")
_ANSWER = any_of(r"""
    answer(?:ed|s)? | confirm(?:ed|s) | repl(?:y|ied) | says? | said | told | turns out | heard back | got back
    found out | resolved | according to | checked | verified | tested | clarified | settled | decided | agreed
    signed off | yes | re(?=:)
""")
_STILL_OPEN = any_of(r"""
    still (?:\w+ )?(?:open|waiting|unknown|need|don't|no) | waiting (?:on|for|to) | no (?:answer|reply|word|idea)
    do(?:n't| not) know | not (?:yet )?(?:sure|known|clear|decided) | unanswered | unclear | unknown
    (?:need|have|going) to (?:ask|find|check) | will (?:ask|check|find) | have(?:n't| not) heard
    chasing | looking into | investigating
""")
_ASKING = any_of("asked | emailed | pinged | wondering | opened a ticket | whether")


def announces_change(sentence: str) -> bool:
    return bool(_CHANGE.search(sentence))


def is_additive(clause: str) -> bool:
    return bool(_ADDITIVE.search(clause))


def allows_others(clause: str) -> bool:
    return bool(_ONE_OF_SEVERAL.search(clause))


def is_hedged(clause: str) -> bool:
    """A proposal or a trial says nothing of how things are."""
    return bool(_HEDGE.search(clause))


def gives_answer(text: str) -> bool:
    return bool(_ANSWER.search(text))


def leaves_open(text: str) -> bool:
    asking = bool(_ASKING.search(text)) or text.rstrip().endswith("?")
    return bool(_STILL_OPEN.search(text)) or (asking and not gives_answer(text))
