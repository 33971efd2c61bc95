"""The rules of English, case by case, on model-labelled data. docs/accuracy.md says which sets they were tuned on."""

import pytest

from brain_server.memory.currency.failures import gave_up, reports_failure, states_dead_end
from brain_server.memory.terms.quantities import quantity_at
from brain_server.search.timewords import period
from brain_sync.format import times
from tests.memory import pairs, scenarios


@pytest.mark.parametrize("name", pairs.SETS)
def test_each_pair_is_judged_as_labelled_or_is_a_known_miss(name):
    """A known miss that is now judged rightly fails too, so that its mark is taken off."""
    assert [pair.line for pair in pairs.read(name) if pairs.judged(pair) != pair.expected] == []


@pytest.mark.parametrize("name", ["handoff.jsonl", "tuned_3.txt"])
def test_each_scenario_passes_or_is_a_known_miss(name, tmp_path, searcher):
    failed, _ = scenarios.failures(name, tmp_path, searcher)
    assert set(failed) == scenarios.known_misses(name), failed


def test_a_replaced_clause_takes_its_reason_and_leaves_the_rest(team):
    old = "The cache TTL is 5 minutes because edits are rare, and it must never hold card numbers. Ana tunes it."
    team.remember("ana", old, days_ago=9)
    team.remember("ben", "The cache TTL is now 90 seconds.")
    shown = team.ask("cy", "context", "change the cache TTL").markdown
    assert "it must never hold card numbers. Ana tunes it." in shown
    assert "5 minutes" not in shown
    assert "edits are rare" not in shown


def test_a_dead_end_that_later_worked_is_shown_with_the_news(team):
    team.note("ana", "Tried sccache on the ARM runners. It did not work.", days_ago=20)
    team.remember("ben", "sccache works on the ARM runners now.")
    shown = team.ask("cy", "before_you_try", "use sccache on the ARM runners").markdown
    assert "It did not work." in shown
    assert "works on the ARM runners now" in shown


def test_a_value_can_be_restated_after_a_change(team):
    for days_ago, text in ((20, "be booked 90"), (10, "now be booked 28"), (0, "be booked 90")):
        team.remember("ana", f"Rooms can {text} days ahead.", days_ago=days_ago)
    assert [record.status for record in team.history("ana")] == ["current", "replaced", "replaced"]


def test_settling_a_dispute_with_a_checkpoint_leaves_its_task(team):
    decisions = ["The export timeout is 30 seconds.", "Exports are zipped."]
    saved = team.checkpoint("ana", "Rework exports", decisions=decisions, next="Stream the rows", days_ago=1)
    team.remember("ben", "The export timeout is 90 seconds.", supersedes=saved.record_id)
    shown = team.ask("cy", "context", "rework exports").markdown
    assert all(part in shown for part in ("90 seconds", "Exports are zipped.", "Stream the rows"))
    assert "30 seconds" not in shown


@pytest.mark.parametrize(
    "spellings",
    [
        ("600 requests per minute", "600 req/min", "600 rpm"),
        ("1 hour", "an hour", "60 minutes", "3600s", "60-minute"),
        ("1 GB", "1024 MB", "1GiB"),
        ("3pm", "15:00", "3:00 PM", "15:00 UTC"),
        ("March 3", "3rd of March", "Mar 3rd"),
        ("2026-03-04", "4 March 2026", "March 4, 2026"),
        ("$1,200", "$1.2k", "1200 USD"),
        ("hourly", "every hour", "every 60 minutes"),
    ],
)
def test_spellings_of_one_quantity_are_equal(spellings):
    found = [quantity_at(spelling, 0) for spelling in spellings]
    assert found == [(found[0][0], len(spelling)) for spelling in spellings]


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("Tried a bloom filter but the false positives swamped it.", True),
        ("Enabled prefetch. No difference, so I turned it off.", True),
        ("Inlining the fonts broke the print view.", True),
        ("Tried a bloom filter and it works.", False),
        ("The print view crashes on long tables.", False),
        ("Fixed the job that failed on Mondays.", False),
        ("If it doesn't work we can always roll back.", False),
        ("Emailing abandoned carts is next.", False),
    ],
)
def test_a_failure_is_something_tried_that_did_not_work(text, failed):
    assert reports_failure(text) == failed


@pytest.mark.parametrize(
    ("passage", "stated"),
    [
        ("Prefetching the thumbnails did not help: the decoder is the bottleneck.", True),
        ("I added prefetching for thumbnails. That didn't work.", True),
        ("I tried prefetching thumbnails but the tab crashed.", True),
        ("I reverted the thumbnail prefetch, since it doubled the traffic.", True),
        ("Lazy loading did not help, so I am prefetching the thumbnails.", False),
        ("I reverted to prefetching thumbnails.", False),
        ("Thumbnails are prefetched now. Lazy loading did not help.", False),
        ("Prefetching thumbnails doesn't work on my phone, please fix it.", False),
        ("If prefetching the thumbnails did not help, we could shrink them.", False),
        ("Prefetching the fonts did not help.", False),
    ],
)
def test_a_chat_states_a_dead_end_only_of_the_approach_that_was_given_up(passage, stated):
    assert states_dead_end("prefetch the thumbnails", passage) == stated


def test_how_code_behaves_is_no_giving_up():
    assert gave_up("The smaller pool made no difference.")
    assert not gave_up("When the second write fails, the first is rolled back.")


def test_before_and_after_a_date_are_open_ranges():
    now, start = times.parse("2026-06-01", "now"), times.parse("2026-03-04", "day")
    assert period("deploys before 4 March", now) == (0, start, "deploys")
    assert period("deploys after 4 March", now) == (start + times.DAY, now, "deploys")
