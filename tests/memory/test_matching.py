"""Which records are shown for a question, with the sentence encoder and without it."""

from contextlib import closing

import pytest

from tests.memory.team import Team, settings_in

SOFT_DELETES = "A deleted_at column on projects broke every unique constraint"
FLAGGING = "mark projects as deleted with a flag instead of removing the rows"


@pytest.fixture(scope="module")
def encoding_team(tmp_path_factory, encoding_searcher):
    with closing(Team(settings_in(tmp_path_factory.mktemp("team")), encoding_searcher)) as team:
        team.checkpoint("ana", "Undo", failed=[SOFT_DELETES, "Toasts cover the toolbar"], days_ago=30)
        team.remember("ana", "Physicians get their salaries on the 25th.", days_ago=20)
        for n in range(12):
            team.remember("ben", f"Room {n} has a whiteboard.", days_ago=n)
        yield team


def test_the_encoder_finds_an_answer_that_shares_no_word(encoding_team):
    shown = encoding_team.ask("cy", "recall", "When are doctors paid?").markdown
    assert "salaries" in shown
    assert "whiteboard" not in shown


def test_the_encoder_finds_a_dead_end_in_other_words(encoding_team):
    briefing = encoding_team.ask("cy", "before_you_try", FLAGGING)
    assert SOFT_DELETES in briefing.markdown
    assert "Toasts" not in briefing.markdown


@pytest.mark.parametrize(
    ("tool", "text"), [("recall", "Who audits the accounts?"), ("before_you_try", "use gRPC")]
)
def test_the_closest_record_is_not_shown_if_it_is_unrelated(encoding_team, tool, text):
    assert encoding_team.ask("cy", tool, text).signals == ["no_record"]


def test_a_record_on_the_approach_is_shown_though_no_rule_reads_a_failure_in_it(team):
    team.remember("ana", "Legal frowns on session replay for the checkout page.", "decision")
    briefing = team.ask("cy", "before_you_try", "add session replay to the checkout page")
    assert "Legal frowns" in briefing.markdown
    assert briefing.signals == []


def test_a_list_of_topics_is_answered_piece_by_piece(team):
    facts = ["Redis holds the counters.", "Kafka has twelve partitions.", "Postgres is vacuumed on Sundays."]
    for fact in facts:
        team.remember("ana", fact)
    shown = team.ask("cy", "recall", "redis kafka postgres").markdown
    assert all(fact in shown for fact in facts)
