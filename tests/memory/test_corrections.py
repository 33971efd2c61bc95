"""What may have been replaced, disputes, and the actions of a record's page."""

import re
from dataclasses import replace

import msgspec
import pytest

from brain_server.memory import corrections
from brain_server.memory.related import statements_for_prompt
from brain_server.memory.writing import StaleError
from brain_server.store.quotations import Quotation
from brain_server.store.rights import Rights
from brain_sync.format.errors import NotFoundError
from brain_sync.format.sessions import Role
from tests.memory.team import API, caller
from tests.support.sessions import put

OLD = "Pull requests need two approvals."
NEW = "One approval is enough for a pull request these days."


def chain(team, receipt, who="cy"):
    return corrections.chain_of(team.knowledge(who), receipt.record_id)


def act(team, who, action, *arguments):
    return team.memory.change(caller(who), lambda knowledge: action(knowledge, *arguments))


def recalled(team, query, **more):
    return team.ask("cy", "recall", query, **more).markdown


def test_the_receipt_asks_the_writer_to_settle_what_may_have_been_replaced(team):
    old = team.remember("ana", OLD, days_ago=10)
    new = team.remember("ben", NEW)
    assert (new.outcome, [record.record_id for record in new.close_records]) == ("stored", [old.record_id])
    assert "supersedes" in new.note
    assert re.search(rf"{NEW}”\n  - Earlier on this subject.*{OLD}", recalled(team, OLD))
    assert team.history("cy")[1].earlier_than == new.record_id

    assert team.remember("ben", NEW, supersedes=old.record_id).outcome == "superseded"
    assert OLD not in recalled(team, OLD)


def test_saying_the_earlier_again_makes_it_the_last_word(team):
    team.remember("ana", OLD, days_ago=10)
    team.remember("ana", NEW, days_ago=5)
    assert team.remember("ana", OLD).outcome != "duplicate"
    assert re.search(rf"- Fact[^\n]*{OLD}", recalled(team, "pull request approvals"))


def test_an_unrelated_note_leaves_a_question_open_and_an_answer_closes_it(team):
    team.checkpoint(
        "ana", "Add the cache", openQuestions=["Should the cache be per tenant or global?"], days_ago=1
    )
    team.note("ben", "Checked the cache logs for tenant 4, nothing unusual")
    assert "per tenant or global" in team.ask("cy", "resume").markdown
    team.note("ben", "Answer: the cache is per tenant, since a global one leaks.")
    assert "per tenant or global" not in team.ask("cy", "resume").markdown


def test_asking_about_today_does_not_revive_a_replaced_value(team):
    team.note("ana", "The pool size is 10 connections.")
    team.note("ana", "We raised the pool size to 40 connections.")
    assert "is 10" not in recalled(team, "What is the pool size today?")
    assert re.search(r"replaced since.*is 10", recalled(team, "What happened today?"))


def test_time_words_hide_no_fact_that_was_written_before_that_time(team):
    team.remember("ana", "Priya is on call for payments this week.", days_ago=10)
    team.remember("ana", "Tom is on call for payments next week.")
    assert "Priya" in recalled(team, "Who is on call for payments this week?")


@pytest.mark.parametrize("query", ["Who owns the shipping service?", "Which courier do we use for Spain?"])
def test_a_fact_about_a_neighbour_is_no_answer(team, query):
    team.remember("ana", "The orders service is owned by Lena.")
    team.remember("ana", "Our courier for France is Colissimo.")
    assert team.ask("cy", "recall", query).signals == ["no_record"]


def test_a_conflict_is_found_however_much_lies_between_its_sides(team):
    team.remember("ana", "The export timeout is 30 seconds.", days_ago=2)
    for number in range(25):
        team.remember("cy", f"Room{number} has a whiteboard.", days_ago=1)
    team.remember("ben", "The export timeout is 90 seconds.")
    assert len(team.knowledge("cy").currency.conflicts([API])) == 1


def test_close_ends_the_chosen_task_and_not_the_closers_own_of_that_ticket(team):
    theirs = team.checkpoint(
        "ana", "PAY-12 refunds", branch="ana/refunds", failed=["Polling stalled"], days_ago=2
    )
    own = team.checkpoint("ben", "PAY-12 receipts", branch="ben/receipts", days_ago=1)
    act(team, "ben", corrections.close_task, theirs.record_id)
    assert (chain(team, theirs).record.progress, chain(team, own).record.progress) == ("done", "open")
    with pytest.raises(StaleError):
        act(team, "cy", corrections.close_task, theirs.record_id)


def test_settle_offers_every_side_and_ends_only_the_disputed_sentences(team):
    first = team.remember("ana", "Exports are zipped. The export timeout is 30 seconds.")
    team.remember("ben", "The export timeout is 90 seconds.")
    [early] = chain(team, first).disputes
    team.remember("dee", "The export timeout is 60 seconds.")
    with pytest.raises(StaleError):
        act(team, "cy", corrections.settle, early.sides[1].id, early.version)

    [dispute] = chain(team, first).disputes
    assert len(dispute.sides) == 3
    kept = next(side for side in dispute.sides if "90" in side.text)
    act(team, "cy", corrections.settle, kept.id, dispute.version)
    shown = team.ask("cy", "context", "change the export timeout and zipping")
    assert ("90 seconds" in shown.markdown, "Exports are zipped." in shown.markdown) == (True, True)
    assert not re.search("[36]0 seconds", shown.markdown)
    assert "conflict" not in shown.signals


def test_correct_starts_from_what_stands_and_refuses_a_stale_page(team):
    old = team.remember("ana", "The cache TTL is 5 minutes. Ana tunes it.", days_ago=9)
    [before] = chain(team, old).statements
    team.remember("ben", "The cache TTL is now 90 seconds.")
    with pytest.raises(StaleError):
        act(
            team,
            "cy",
            corrections.correct,
            before.id,
            before.version,
            "The cache TTL is 5 minutes. Bo tunes it.",
        )
    [standing] = chain(team, old).statements
    assert standing.text == "Ana tunes it."
    act(team, "cy", corrections.correct, standing.id, standing.version, "Bo tunes the cache.")
    assert "5 minutes" not in recalled(team, "cache TTL")


def test_correcting_one_decision_of_a_checkpoint_leaves_the_rest(team):
    decisions = ["The export timeout is 30 seconds.", "Exports are zipped."]
    saved = team.checkpoint("ana", "Rework exports", decisions=decisions, next="Stream the rows", days_ago=1)
    zipped = chain(team, saved).statements[-1]
    act(team, "ben", corrections.correct, zipped.id, zipped.version, "Exports are plain CSV.")
    shown = team.ask("cy", "resume").markdown
    assert all(part in shown for part in ("30 seconds", "plain CSV", "Stream the rows"))
    assert "zipped" not in shown
    with pytest.raises(NotFoundError):
        team.remember("ben", "No.", supersedes=f"{saved.record_id}.9")


def test_a_memory_that_supersedes_a_checkpoint_corrects_the_statement_on_its_subject(team):
    decisions = ["The export timeout is 30 seconds.", "Exports are zipped."]
    saved = team.checkpoint("ana", "Rework exports", decisions=decisions, next="Stream the rows", days_ago=1)
    team.remember("ben", "The export timeout is 90 seconds.", supersedes=saved.record_id)
    shown = team.ask("cy", "context", "rework exports").markdown
    assert all(part in shown for part in ("90 seconds", "Exports are zipped.", "Stream the rows"))
    assert "30 seconds" not in shown


def test_a_struck_rule_goes_with_its_copies_until_the_strike_is_forgotten(team):
    rule = team.remember("ana", "Squash before merging.", "rule")
    team.remember("ben", "Squash before merging.", "rule")
    [standing] = chain(team, rule).statements
    strike = act(team, "cy", corrections.strike, standing.id, standing.version)
    briefing = team.ask("cy", "recall", "squash before merging")
    assert ("Squash" in briefing.markdown, "struck by cy@" in briefing.markdown) == (False, True)
    assert "uncommitted" not in team.ask("cy", "resume").signals
    team.memory.forget(caller("cy"), strike.record_id)
    assert "Squash" in recalled(team, "squash before merging")


def test_striking_a_wrong_change_brings_back_what_it_hid(team):
    team.remember("ana", "The page size is 50.", days_ago=9)
    [wrong] = chain(team, team.remember("ben", "The page size is 5000.")).statements
    act(team, "cy", corrections.strike, wrong.id, wrong.version)
    assert "is 50." in recalled(team, "page size")


def test_a_lesson_and_its_correction_are_as_private_as_every_place_that_its_session_ran_in(team):
    payroll = "github.com/acme/payroll"
    put(
        team.store,
        "chat",
        ["Always round marten bonuses down", "Noted."],
        repository=API,
        other_repositories=[payroll],
    )
    session = team.store.sessions.find("chat")
    quotation = Quotation(
        session=session.public_id, seq=0, text="round marten", role=Role.USER, person=session.owner, at=1
    )
    lesson = team.remember(
        "ana", "Round marten bonuses down.", "rule", quotation=msgspec.to_builtins(quotation)
    )
    [standing] = chain(team, lesson).statements
    act(team, "ben", corrections.correct, standing.id, standing.version, "Round marten bonuses up.")
    outsider = replace(caller("cy"), rights=Rights(hidden=frozenset({payroll})))
    assert (len(team.history("ben")), team.history(outsider)) == (2, [])
    assert team.ask(outsider, "recall", "marten bonuses").signals == ["no_record"]
    with pytest.raises(NotFoundError):
        team.remember(outsider, "No.", supersedes=lesson.record_id)


def test_a_start_hook_gets_only_work_that_is_related(team):
    def signals(who, branch):
        return team.ask(who, "resume", branch=branch, related_only=True).signals

    team.remember("ana", "Squash before merging.", "rule")
    assert signals("ben", "main") == ["no_record"]
    team.checkpoint("ana", "Rework exports", branch="exports")
    assert signals("ben", "fresh") == ["no_record"]
    assert signals("ben", "exports") == signals("ana", "fresh") == []


def test_only_a_prompt_that_is_surely_about_a_dead_end_brings_it_up(team):
    team.checkpoint(
        "ana", "Timeouts", failed=["Raising the connection pool size only moved the stall"], done=True
    )
    knowledge = team.knowledge("ben").of(API)
    prompts = ["Raise the connection pool size to 40", "commit", "What is the font size of the pool page?"]
    assert [len(statements_for_prompt(knowledge, prompt)) for prompt in prompts] == [1, 0, 0]
