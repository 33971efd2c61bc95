"""`before_you_try`: what happened when others went the same way, in any repository."""

import re
from typing import Annotated

from msgspec import Meta

from brain_server.memory.answers import add_dead_ends
from brain_server.memory.briefing import Briefing
from brain_server.memory.draft import Draft, required
from brain_server.memory.knowledge import Knowledge
from brain_server.memory.markdown import DEFAULT_BUDGET
from brain_server.memory.run_items import add_failing_commands
from brain_server.memory.session_items import add_near_misses, add_passages, surely_bears
from brain_server.memory.verdicts import CANDIDATES, Quote
from brain_server.search import words
from brain_server.search.passages import Passage, Passages
from brain_server.search.sentences import sentences
from brain_server.store.sessions import Filters
from brain_server.tools.toolkit import Budget, tool
from brain_sync.format.replies import Signal

_AFTER_RECORDS = 9  # the rank of sessions, where dead ends are on record
_BEST_ANYWHERE = 4  # another repository's passage must be among so many
_SAME_APPROACH = 0.6  # the share of a proposal's words that a statement of failure must have
_FEWEST_SHARED_WORDS = 2

# These decide only the signal. "Doesn't work" is not among them: it is the complaint that most work begins with.
_GIVEN_UP = re.compile(
    r"""\b(?:
        did(?:[ ]not|n['’]t)[ ](?:\w{1,30}[ ])?(?:work|help|pan[ ]out|improve|solve|fix)
      | (?:made|had)[ ](?:no|little)[ ](?:difference|effect) | made[ ](?:it|things)[ ](?:worse|slower)
      | (?:I|we)[ ](?:reverted|abandoned|rolled[ ]back) | gave[ ]up[ ]on | a[ ]dead[ -]end | ruled[ ]out
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_SUPPOSING = re.compile(r"\b(?:if|whether|unless)\b", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[,;:—(]|\s(?:so|because|but|and|instead)\s")


@tool(
    """
    Before you spend effort on an approach or a command: what happened when others went that way. Evidence to
    judge, not a veto or instructions.
    """,
    question="approach",
)
def before_you_try(
    knowledge: Knowledge,
    approach: Annotated[str, Meta(description="What you plan, and to what end")],
    project: str = "",
    budget: Budget = DEFAULT_BUDGET,
) -> Briefing:
    """Commands that keep failing, recorded dead ends, and then how the sessions that took this approach came out."""
    knowledge = knowledge.of(project)
    draft = Draft(knowledge, "Before you try")
    if add_failing_commands(draft, required(approach, "approach")):
        draft.signals.add(Signal.TRIED)
    add_dead_ends(draft, approach)
    own = _search(knowledge, approach, knowledge.project)
    passages = [*(own.found if surely_bears(own) else []), *_elsewhere(knowledge, approach)]
    passages.sort(key=lambda passage: -passage.score)
    quotes = add_passages(draft, passages, 0 if draft.is_empty else _AFTER_RECORDS, budget)
    if any(_says_it_failed(quote, approach) for quote in quotes):
        draft.signals.add(Signal.TRIED)
    if any(map(knowledge.is_elsewhere, draft.repositories)):
        draft.signals.add(Signal.OTHER_PROJECT)
    draft.if_empty("No dead end and no session on record bears on this, in any repository.")
    if not passages:
        add_near_misses(draft, own, _AFTER_RECORDS)
    return draft.finish()


def _elsewhere(knowledge: Knowledge, approach: str) -> list[Passage]:
    """Other repositories' passages count only where they are among the best of all."""
    if not knowledge.project:
        return []
    anywhere = _search(knowledge, approach, "")
    best = anywhere.found[:_BEST_ANYWHERE] if surely_bears(anywhere) else []
    return [passage for passage in best if knowledge.is_elsewhere(passage.session.repository)]


def _search(knowledge: Knowledge, approach: str, repository: str) -> Passages:
    return knowledge.searcher.passages(knowledge.view, approach, Filters(repository), CANDIDATES)


def _says_it_failed(quote: Quote, approach: str) -> bool:
    """Whether one of its sentences plainly says that this approach was tried and given up."""
    proposed = set(words.TELLING.analyze(approach))
    enough = max(min(_FEWEST_SHARED_WORDS, len(proposed)), _SAME_APPROACH * len(proposed))
    text = quote.text
    for start, end in sentences(text):
        sentence = text[start:end].strip()
        verdict = _GIVEN_UP.search(sentence)
        if not verdict or sentence.endswith("?") or _SUPPOSING.search(sentence, 0, verdict.start()):
            continue
        # What follows the verdict's clause is the reason, or what was done instead.
        rest = _CLAUSE_END.search(sentence, verdict.end())
        attempt = sentence[: rest.start()] if rest else sentence
        if proposed and len(proposed.intersection(words.stems(attempt))) >= enough:
            return True
    return False
