"""What is hidden, labelled or left alone, on model-labelled data.

Nothing true may be hidden. For the rest there is a floor, which an improvement passes too.
"""

from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain_server.memory import rules
from brain_server.memory.terms import terms, tokens
from brain_server.search.timewords import period
from brain_sync.format import times
from tests.memory import pairs, scenarios
from tests.memory.team import Team, settings_in


def outcome(searcher, older, newer, label="K"):
    return pairs.outcome(pairs.Pair(label, older, newer), searcher.models)


@pytest.mark.parametrize("name", pairs.SETS)
def test_nothing_true_is_hidden(name, searcher):
    true = [pair for pair in pairs.read(name) if pair.label != "R"]
    assert len(true) >= 40
    assert [pair for pair in true if pairs.outcome(pair, searcher.models) == "hidden"] == []


def test_few_replaced_values_stand_as_equals_and_most_conflicts_are_seen(searcher):
    tally = pairs.tally("pairs.txt", searcher.models)
    assert tally["R", "equal"] <= 0.1 * (tally["R", "hidden"] + tally["R", "earlier"])
    assert tally["C", "conflict"] >= tally["C", "earlier"] + tally["C", "equal"]


@pytest.mark.parametrize(
    ("name", "floor"), [("handoff.jsonl", 0.9), ("held_out.txt", 0.85), ("scenarios.txt", 0.88)]
)
def test_most_scenarios_pass(name, floor, tmp_path, encoding_searcher):
    with closing(Team(settings_in(tmp_path), encoding_searcher)) as team:
        score = scenarios.score(name, team)
    assert score.passed >= floor * score.total, score.failed


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("The page size is 50.", "The page size is 200."),
        ("The pool size is 10 connections.", "We raised the pool size to 40 connections."),
        (
            "Debug logs are retained for 21 days.",
            "Debug logs are now retained for 72 hours because of the bill.",
        ),
        ("Maya owns the mailer.", "The mailer is owned by Jon."),
        ("Sessions are stored in Redis.", "We moved sessions from Redis to Postgres."),
        ("We use Redis for the job queue.", "We no longer use Redis."),
    ],
)
def test_a_certain_change_hides_the_old_value(searcher, older, newer):
    assert outcome(searcher, older, newer) == "hidden"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("We use npm as the package manager.", "We switched from npm to pnpm."),
        ("Pull requests need two approvals.", "One approval is enough for a pull request these days."),
        (
            "The weekly mail goes out at 08:00.",
            "Marketing asked for later, so send the weekly mail at 11:30.",
        ),
        ("The default branch is master.", "The default branch is now main."),
    ],
)
def test_a_reworded_change_puts_the_old_value_beneath_the_new(searcher, older, newer):
    assert outcome(searcher, older, newer) == "earlier"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("The mailer service listens on port 7415.", "The ledger service listens on port 9637."),
        ("The timeout in staging is 45 seconds.", "The timeout in production is 12 seconds."),
        ("The hub supports Zigbee.", "The hub now also supports Matter."),
        (
            "When code moves, fix the imports; leave no stub.",
            "Generated files say do not edit, so leave them alone.",
        ),
        ("Icons are drawn at 24 px.", "Refunds settle overnight."),
    ],
)
def test_facts_about_two_things_stand_as_equals(searcher, older, newer):
    assert outcome(searcher, older, newer) == "equal"


def test_one_amount_in_two_spellings_is_no_change(searcher):
    assert outcome(searcher, "The timeout is 1 hour.", "The timeout is 60 minutes.") != "hidden"
    assert outcome(searcher, "The limit is 1 GB.", "The limit is 1024 MB.", "C") != "conflict"


@pytest.mark.parametrize(
    ("note", "is_called_off"),
    [
        ("Don't drop legacy_coupons after all. Finance still reads it.", True),
        ("Don't drop legacy_coupons until the backup is done.", False),
        ("Don't drop legacy_orders after all.", False),
        ("Should we not drop legacy_coupons after all?", False),
    ],
)
def test_a_step_is_called_off_only_in_its_own_words(note, is_called_off):
    assert rules.calls_off(note, "Drop legacy_coupons on Thursday") == is_called_off


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("Tried a bloom filter but the false positives swamped it.", True),
        ("Enabled prefetch. No difference, so I turned it off.", True),
        ("Tried a bloom filter and it works.", False),
        ("The print view crashes on long tables.", False),
        ("Fixed the job that failed on Mondays.", False),
        ("If it doesn't work we can always roll back.", False),
        ("Emailing abandoned carts is next.", False),
    ],
)
def test_a_failure_is_something_tried_that_did_not_work(text, failed):
    assert rules.reports_failure(text) == failed


@pytest.mark.parametrize(
    "text", ["migration 12 may lock it", "sent in 2048 byte chunks", "read in 2000 row batches"]
)
def test_a_number_is_not_taken_for_a_date(text):
    assert period(text, times.parse("2026-06-01", "now")) is None


@pytest.mark.parametrize("text", ["what broke on 12 may?", "the 12 May outage", "what did we ship in 2025?"])
def test_a_date_is_still_read(text):
    assert period(text, times.parse("2026-06-01", "now"))


def test_before_and_after_a_date_are_open_ranges():
    now = times.parse("2026-06-01", "now")
    start = times.parse("2026-03-04", "day")
    assert period("deploys before 4 March", now) == (0, start, "deploys")
    assert period("deploys after 4 March", now) == (start + times.DAY, now, "deploys")


_PIECES = [
    *"\\aA1 .,-_/:;`'’(#@$%\n?İſ٣²字\x00",
    *(
        "n't",
        "a-",
        "1,",
        "1.",
        "aB",
        "is ",
        "to ",
        "the ",
        "now ",
        "5 ",
        "tried ",
        "we moved ",
        "from ",
        "X owns ",
    ),
]
_RUNS = st.lists(
    st.tuples(st.sampled_from(_PIECES), st.sampled_from([1, 1, 2, 40, 900])), min_size=1, max_size=6
)


@settings(max_examples=60)
@given(_RUNS)
def test_any_text_is_read_and_replaces_nothing_by_repeating_it(runs):
    text = "".join(piece * repeats for piece, repeats in runs)
    reading = rules.Reading(text)
    assert not rules.replaces(reading, reading)
    assert not rules.calls_off(text, text)
    assert rules.reports_failure(f"Reverted. {text}")
    assert {token.term for token in tokens(text[:500]) if token.term and text.isascii()} <= terms(text[:500])
