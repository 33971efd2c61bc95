"""No text makes the rules fail, or work longer than its length explains."""

import importlib
import pkgutil
import re
from re import _parser

from hypothesis import given, settings
from hypothesis import strategies as st

from brain_server.memory import currency
from brain_server.memory.currency import plans
from brain_server.memory.currency.claims import claims
from brain_server.memory.currency.compare import relate
from brain_server.memory.currency.failures import gave_up, reports_failure, states_dead_end
from brain_server.memory.evidence.sought import Sought
from brain_server.memory.terms import terms
from brain_server.search.timewords import period
from brain_server.search.words import CJK_RUN, WORD

PIECES = [
    *"\\aA1 .,-_/:;`'’(#@$%\n?İſ٣²字\x00",
    *("n't", "a-", "a.", "1,", "1.", "aB", "is ", "to ", "the ", "now ", "5 ", "no ", "tried ", "so ", "it "),
    *(
        "we moved ",
        "X is 5, ",
        "don't ",
        "3 May ",
        "of ",
        "that ",
        "says ",
        "every ",
        "and ",
        "after ",
        "at ",
    ),
]
runs = st.lists(
    st.tuples(st.sampled_from(PIECES), st.sampled_from([1, 1, 2, 40, 8_000])), min_size=1, max_size=5
)
texts = runs.map(lambda some: "".join(piece * max(1, times // len(piece)) for piece, times in some))


@settings(max_examples=30)
@given(texts)
def test_long_runs_are_read_without_fault(text):
    found = claims(text)
    assert all(0 <= start < end <= len(text) for start, end in (claim.span for claim in found))
    assert all(relate(claim, claim) is None for claim in found if not claim.former)
    assert all(0 < len(term) <= 200 for term in terms(text))
    assert len(Sought(text).words) <= 40
    assert all(0 <= start < end for start, end in plans.called_off(plans.withdrawals(text), text, text))
    assert not plans.answers(f"Still unclear. {text}", terms(text), text)
    assert reports_failure(f"Reverted. {text}")
    assert not gave_up(f"{text[:2000]}?")
    assert not states_dead_end("prefetch thumbnails", text)
    assert period(f"last week {text}", 10**12)


def test_every_repeat_in_a_pattern_is_bounded():
    """A pattern with only bounded repeats does bounded work at each position, so it takes linear time."""
    names = [f"{currency.__name__}.{module.name}" for module in pkgutil.iter_modules(currency.__path__)]
    names += [f"brain_server.memory.terms{module}" for module in ("", ".tokens", ".quantities")]
    names += [
        f"brain_server.memory.evidence.{one}" for one in ("sought", "matching", "question", "dead_ends")
    ]
    names += ["brain_server.search.timewords"]
    patterns = {
        pattern.pattern: pattern
        for name in names
        for pattern in _within(list(vars(importlib.import_module(name)).values()))
        if isinstance(pattern, re.Pattern)
    }
    assert len(patterns) > 60
    # A word takes its whole run of letters, and nothing after it can fail and send the search back.
    parsed = {
        text: _parser.parse(text.replace(WORD.pattern, "x"), one.flags) for text, one in patterns.items()
    }
    assert [text for text in parsed if "MAXREPEAT" in repr(parsed[text]) and text != CJK_RUN.pattern] == []


def _within(value, depth=3):
    if isinstance(value, list | tuple | dict) and depth:
        for part in value.values() if isinstance(value, dict) else value:
            yield from _within(part, depth - 1)
    else:
        yield value
