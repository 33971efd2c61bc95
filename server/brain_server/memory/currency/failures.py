"""Whether a text tells of something that was tried and did not work, which a bug report does not."""

import re

from brain_server.memory.statements import Part, Statement
from brain_server.memory.terms import key_terms, near
from brain_server.memory.terms.vocabulary import any_of
from brain_server.search.sentences import sentences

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
    ^\W{{0,3}}still (?:broken|failing|fails|crashes|the same)
    was a (?:mistake|bust|disaster|flop|bad idea) | failed to (?:fix|help|solve|improve)
""")
_ATTEMPT = any_of(r"""
    tried | attempt(?:ed|ing) | experiment(?:ed)? | trial(?:l?ed) | spiked | prototyped | had a go
    gave \w+(?: \w+){0,2} a (?:go|shot|try)
""")
_DOING = any_of(r"\W{0,9}(?:i |we )?(?P<verb>[a-z]{2,30}(?:ing|ed)|put|set|ran|made|wrote|built|split)")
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
_HOPEFUL = any_of(r"""
    faster | better | improve[sd] | helped | helps | fixe[sd] | solved | good | great | fine | promising | success\w*
    pass(?:es|ed) | merged | shipp\w+ | kept | down (?:to|by|from) | so far | waiting | running now | will
""")
_SUPPOSING = any_of("if | in case | whether | unless | can be | to be | should be | must be")
# In a chat most failures are passing errors, and "doesn't work" is the complaint that the work began with.
_GIVEN_UP = any_of(rf"""
    did(?: not|n't) (?:\w+ )?(?:work|help|pan out|improve|solve|fix|change anything|make (?:a|any|much) difference)
    (?:made|had) (?:no|little) (?:\w+ )?(?:difference|effect|improvement) | made (?:\w+ ){{1,3}}(?:worse|slower)
    (?<!is )(?<!are )(?<!be )(?<!gets )(?:reverted | rolled (?:{_IT} )?back | backed (?:\w+ ){{0,2}}out) | backfired
    (?:^|i'm |i am |so )(?:reverting | giving up)
    (?:a|was) dead[ -]end | no luck | gave up on | (?:i|we|was|and) abandoned | ruled (?:{_IT} )?out
    approach (?:failed|won't work|doesn't work|does not work|was (?:wrong|left|dropped|rejected))
""")
_TRIED_IN_VAIN = any_of(r"(?:^|i |we |i've |we've )(?:\w+ )?tried .{3,200}?(?= but )")
_CLAUSE_END = re.compile(r"[,;:—(]|\s(?:so|because|but|and|to|instead|in favou?r|until|before|without|-)\s")
_REFERS_BACK = any_of(r"(?:\W{0,3}(?:hmm|unfortunately|no|but|so|i|we)){0,3}\W{0,3}(?:still|that|this|it)")
_SAME_APPROACH = 0.6  # the share of a proposal's words that the failure must have


def is_dead_end(statement: Statement) -> bool:
    reported = statement.part in Part.ASSERTING and statement.record.kind != "preference"
    return statement.part is Part.FAILED or (reported and reports_failure(statement.text))


def reports_failure(text: str) -> bool:
    text = text[:_READ_CHARS]
    if any(not _is_supposed(text, found.start()) for found in _VERDICT.finditer(text)):
        return True
    if attempt := _ATTEMPT.search(text):  # people seldom say "tried" of what worked
        is_bad = _WENT_WRONG.search(text, attempt.end()) or _OBSTACLE.search(text, attempt.end())
        return bool(is_bad or not _HOPEFUL.search(text)) and not _WENT_WELL.search(text, attempt.end())
    doing = _DOING.match(text)
    troubles = _WENT_WRONG.finditer(text) if doing and not _NOT_DOING.fullmatch(doing["verb"]) else ()
    return any(_is_outcome(text, one.start()) for one in troubles) and not _WENT_WELL.search(text)


def states_dead_end(approach: str, text: str) -> bool:
    """Whether a passage of a chat plainly says that this approach was tried and given up."""
    wanted, text, before = key_terms(approach[:_READ_CHARS]), text[:_READ_CHARS], ""
    for start, end in sentences(text):
        sentence = text[start:end]
        if verdict := gave_up(sentence):
            # What follows the verdict is the reason, or what was done instead.
            rest = _CLAUSE_END.search(sentence, verdict.end())
            attempt = sentence[: rest.start()] if rest else sentence
            said = key_terms(attempt)
            if _REFERS_BACK.match(sentence) or (verdict.re is _GIVEN_UP and said <= key_terms(verdict[0])):
                said |= key_terms(before)
            found = len(wanted & said) + 0.7 * sum(bool(near(term) & said) for term in wanted - said)
            if wanted and found >= max(min(2, len(wanted)), _SAME_APPROACH * len(wanted)):
                return True
        before = sentence
    return False


def gave_up(sentence: str) -> re.Match[str] | None:
    """The words, if any, by which a sentence of a chat plainly says that some approach was given up."""
    verdict = _GIVEN_UP.search(sentence)
    if not verdict and (verdict := _TRIED_IN_VAIN.search(sentence)):
        trouble = _WENT_WRONG.search(sentence, verdict.end()) or _VERDICT.search(sentence, verdict.end())
        verdict = verdict if trouble else None
    if not verdict or sentence.rstrip().endswith("?") or _is_supposed(sentence, verdict.start()):
        return None
    return verdict


def _is_supposed(text: str, position: int) -> bool:
    return bool(_SUPPOSING.search(re.split(r"[.;:,!?]\s", text[max(0, position - 80) : position])[-1]))


def _is_outcome(text: str, position: int) -> bool:
    """As it is not in "retrying failed uploads" or "removed the test that hangs"."""
    before = text[max(0, position - 60) : position].lower().split()
    naming = len(before) < 2 or before[-1] in ("the", "a", "of", "for", "that", "which") or "why" in before
    return not naming and not _is_supposed(text, position)
