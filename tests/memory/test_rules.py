"""The rules of language, on model-labelled data. docs/continuity.md says which sets they were tuned on."""

import pytest

from brain_server.memory.language.failures import reports_failure
from brain_server.memory.language.quantities import QUANTITY, read
from brain_server.memory.shelf import Shelf
from brain_server.memory.standing import Standings
from brain_server.search.timewords import period
from brain_server.store.records import Content, StoredRecord
from brain_sync.format import times
from tests.memory import scenarios

PAIRS = (scenarios.DATA / "pairs.txt").read_text(encoding="utf-8").splitlines()


def verdict(line):
    shelf, gap = Shelf(), times.HOUR if line[0] in "Cc" else 30 * times.DAY
    for number, text in enumerate(line[2:].split(" || "), 1):
        fields = {"id": number, "author": f"person{number}", "recorded_at": number * gap, "received_at": 0}
        shelf.put(StoredRecord(kind="fact", project="api", content=Content(text=text), **fields))
    standings, [first] = Standings(shelf, lambda *_: False), shelf.items(shelf.timeline("api")[0])
    return "R" if standings.of(first).endings else "C" if standings.rivals(first) else "K"


def test_a_statement_is_replaced_only_by_another_value_for_the_same_thing():
    assert [line for line in PAIRS if line[0] in "RKC" and verdict(line) != line[0]] == []


@pytest.mark.parametrize("name", ["handoff.jsonl", "tuned_5.txt"])
def test_most_scenarios_pass(name, tmp_path, searcher, embedder):
    failed, total = scenarios.failures(name, tmp_path, searcher, embedder)
    assert len(failed) <= 0.15 * total, failed


@pytest.mark.parametrize(
    "spellings",
    [
        ("600 requests per minute", "600 req/min", "600 rpm", "10 rps", "10/s"),
        ("1 hour", "an hour", "60 minutes", "3600s", "60-minute"),
        ("1 GB", "1024 MB", "1GiB"),
        ("3pm", "15:00", "3:00 PM", "15:00 UTC"),
        ("March 3", "3rd of March", "Mar 3rd"),
        ("$1,200", "$1.2k", "1200 USD"),
        ("hourly", "every hour", "every 60 minutes"),
    ],
)
def test_spellings_of_one_quantity_are_equal(spellings):
    assert len({read(QUANTITY.fullmatch(spelling)) for spelling in spellings}) == 1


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


def test_before_and_after_a_date_are_open_ranges():
    now, start = times.parse("2026-06-01", "now"), times.parse("2026-03-04", "day")
    assert period("deploys before 4 March", now) == (0, start, "deploys")
    assert period("deploys after 4 March", now) == (start + times.DAY, now, "deploys")
