"""Whether a text tells of something that was tried and did not work, which a bug report does not."""

import re

from brain_server.memory.language.cues import any_of

_READ_CHARS = 3000
_NOT = r"(?:(?:did|does|do|would|will|could|can|has|have|had|is|was|are|were)(?: ?not|n't)|won't|can't|never)"
_IT = "(?:it|that|them|this)"
_VERDICT = any_of(rf"""
    {_NOT} (?:\w+ ){{0,2}}?(?:work(?:ed)?|help(?:ed)?|pan out|cut it|fly|pay off|scale|viable|worth it|feasible)
    {_NOT} (?:\w+ ){{0,2}}?(?:an option|the answer|the fix|improved?|solved?|fix(?:ed)?|budge|move the needle)
    {_NOT} (?:\w+ )?(?:change (?:anything|a thing)|make (?:a|any|much) (?:\w+ )?(?:difference|dent)|do anything)
    no (?:luck|good|joy|dice|go|use|help) | no-go | dead[ -]end | non-?starter | waste of | in vain | to no avail
    (?:no|zero|little) (?:\w+ )?(?:difference|effect|improvement|gain|benefit|speed-?up) | went nowhere
    (?:changed|did|bought us|gained) nothing | revert(?:ed|ing) | undid | undone | backfired | not worth
    roll(?:ed|ing) (?:\w+ ){{0,2}}back | back(?:ed|ing) (?:\w+ ){{0,2}}out | threw {_IT} (?:away|out)
    (?:took|ripped|pulled|taking|tore) {_IT} (?:back )?out | (?:put|changed|switched|set|moved|flipped) {_IT} back
    (?:turned|switched) {_IT} (?:back \w+|off) | (?:went|going|gone|switched) back to | back to square one
    (?:removed|dropped|deleted|disabled) {_IT} again | (?:gave|giving|given) up | abandon(?:ed|ing)(?! \w+s\b)
    (?:scrapped|binned|ditched) {_IT} | dropped the idea
    ruled (?:{_IT} )?out | do(?:n't| not) (?:bother|try|repeat|do (?:this|that))
    (?:made|makes|making|got|gets|was|were|even|only) (?:\w+ ){{0,3}}(?:worse|slower) | never again
    ^\W*still (?:broken|failing|fails|crashes|the same)
    was a (?:mistake|bust|disaster|flop|bad idea) | failed to (?:fix|help|solve|improve)
""")
_ATTEMPT = any_of(r"""
    tried | attempt(?:ed|ing) | experiment(?:ed)? | trial(?:l?ed) | spiked | prototyped | had a go
    gave \w+(?: \w+){0,2} a (?:go|shot|try)
""")
_DOING = re.compile(
    r"\W*(?:i |we )?(?P<verb>[a-z]{2,}(?:ing|ed)|put|set|ran|made|wrote|rewrote|built|split)\b", re.IGNORECASE
)
_NOT_DOING = any_of(r"""
    \w+thing | during | fix(?:ed|ing) | reproduced | confirmed | noticed | investigat\w+ | reading | looking
    start\w+ | working | checked | debugging | billing | staging | pricing | logging | failed | need
""")
_WENT_WRONG = any_of(r"""
    fail(?:s|ed) | br(?:oke|eaks) | crash(?:es|ed) | died | dies | hangs | hung | deadlock(?:s|ed) | segfault\w*
    corrupt(?:s|ed) | time[sd] out | oom\w* | (?:ran|runs) out of | blew up | fell over | chok(?:es|ed)
    too (?:slow|big|large|expensive|costly|flaky|noisy|many|much) | regress(?:ed|es|ion) | incompatible | unusable
    still (?:\w+ )?(?:fail|flak|hang|crash|leak|time|slow|broken|happen|there|see|get|drop|occur|spik|stall)\w*
    same (?:error|failure|problem|result|crash|issue) | no (?:faster|better|change) | slower | worse | unchanged
    persists | just as (?:slow|bad|flaky) | nope
""")
_OBSTACLE = any_of(rf"but | however | unfortunately | {_NOT}")
_WENT_WELL = any_of(r"""
    (?<!not )(?<!n't )(?:works|worked)(?! (?:around|on|only|locally|but|until|for)) | that (?:fixed|solved) it
    did the trick | no longer (?:fail|crash|hang|time|break)\w* | (?:pass(?:es|ing)?|green|fine) now | now pass\w*
    all green | keeping it | (?:nothing|none|0|no tests?) (?:\w+ )?(?:broke|failed) | no regressions? | fixed (?:it|by)
""")
_SEQUEL = re.compile(r"[.;:,] (?:\S+ ){3}")
_HOPEFUL = any_of(r"""
    faster | better | improve[sd] | helped | helps | fixe[sd] | solved | good | great | fine | promising | success\w*
    pass(?:es|ed) | merged | shipp\w+ | kept | down (?:to|by|from) | so far | waiting | running now | will
""")
_SUPPOSING = any_of("if | in case | whether | unless | can be | to be | should be | must be")
_IN_HINDSIGHT = any_of(r"""
    did(?: not|n't) | revert(?:ed|ing) | roll(?:ed|ing) (?:\w+ )?back | back(?:ed|ing) (?:\w+ )?out | dead[ -]end
    no luck | (?:gave|giving) up | abandon(?:ed|ing) | ruled out | made (?:\w+ ){1,3}(?:worse|slower)
    (?:made|had) no | approach
""")
_REFERS_BACK = re.compile(r"\W*(?:hmm|unfortunately|no|nope|still|that|this|it)\b", re.IGNORECASE)


def reports_failure(text: str) -> bool:
    text = text[:_READ_CHARS]
    if any(not _is_supposed(text, found.start()) for found in _VERDICT.finditer(text)):
        return True
    if attempt := _ATTEMPT.search(text):
        # People seldom say that they tried what worked, unless they go on to say that it did.
        if (
            attempt[0].lower() == "tried"
            and _SEQUEL.search(text, attempt.end())
            and not _HOPEFUL.search(text)
        ):
            return not _WENT_WELL.search(text)
        trouble = _WENT_WRONG.search(text, attempt.end()) or _OBSTACLE.search(text, attempt.end())
    elif _tells_of_doing(text):
        trouble = next(
            (found for found in _WENT_WRONG.finditer(text) if _is_outcome(text, found.start())), None
        )
    else:
        return False
    return trouble is not None and not _WENT_WELL.search(text, max(0, trouble.start() - 20))


def gave_up(text: str) -> bool:
    """A stricter test, for chat: there most failures are passing errors, and most "doesn't work" a complaint."""
    if text.rstrip().endswith("?") or not reports_failure(text):
        return False
    return bool(
        _ATTEMPT.search(text)
        or _IN_HINDSIGHT.search(text)
        or (_tells_of_doing(text) and _VERDICT.search(text))
    )


def refers_back(text: str) -> bool:
    return bool(_REFERS_BACK.match(text))


def _tells_of_doing(text: str) -> bool:
    found = _DOING.match(text)
    return found is not None and not _NOT_DOING.fullmatch(found["verb"])


def _is_supposed(text: str, position: int) -> bool:
    return bool(_SUPPOSING.search(re.split(r"[.;:,!?]\s", text[max(0, position - 80) : position])[-1]))


def _is_outcome(text: str, position: int) -> bool:
    """As it is not in "retrying failed uploads" or "removed the test that hangs"."""
    before = text[max(0, position - 60) : position].lower().split()
    naming = (
        len(before) < 2 or before[-1] in ("the", "a", "of", "for", "that", "which", "on") or "why" in before
    )
    return not naming and not _is_supposed(text, position)
