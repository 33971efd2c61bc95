"""A session is as private as the most private place that it, or its parent, ran in."""

import json
import shutil

import pytest

from tests.support.laptops import tool_turns
from tests.support.servers import WIDGET

PAYROLL = "github.com/acme/payroll"  # only Ana may read it
DIARY = "github.com/ana/diary"  # the server does not take it
ACME = ("--repository", "github.com/acme/*")


@pytest.fixture
def team(serve, tmp_path):
    rights = tmp_path / "rights.json"
    rights.write_text(json.dumps({"restricted": {PAYROLL: ["ana@example.com"]}}))
    return serve(allowed_repositories="github.com/acme/*", rights_file=rights)


def checkout(laptop, repository):
    return laptop.checkout(repository.rpartition("/")[2], f"https://{repository}")


def seen_by(server, person):
    return sorted(session["title"] for session in server.caller(person).sessions())


def lose_state(laptop):
    shutil.rmtree(laptop.home / ".local")


def test_moving_in_either_direction_opens_nothing(team, ana):
    (notes := ana.home / "notes").mkdir()
    private = {"payroll": checkout(ana, PAYROLL), "diary": checkout(ana, DIARY), "notes": notes}
    for name, folder in private.items():
        ana.move(ana.chat(f"Began in {name}", cwd=folder), ana.checkout(), "More")
        ana.move(ana.chat(f"Went to {name}"), folder, "More")
        parent = ana.chat(f"Parent in {name}", cwd=folder)
        ana.chat(f"Subagent of {name}", "Done.", session=parent, agent=f"a{name}")
    ana.move(ana.chat("Went to a build folder"), ana.checkout() / "build/deleted", "More")
    printed = ana.publish(team, *ACME).stdout
    assert "partly, or through a parent, in a repository that is not in scope" in printed
    assert seen_by(team, "ben") == ["Went to a build folder"]
    assert [title for title in seen_by(team, "ana") if "payroll" not in title] == ["Went to a build folder"]
    assert len(seen_by(team, "ana")) == 5


def test_a_step_into_a_scratch_folder_is_no_move_unless_a_checkout_is_there(team, ana, tmp_path):
    (registry := ana.home / ".cargo/registry").mkdir(parents=True)
    folders = {
        "scratch": tmp_path / "gone",
        "above": "/projects",
        "a program's": registry,
        "a clone": checkout(ana, DIARY),
        "unknown": "/projects/gone",
    }
    for name, folder in folders.items():
        ana.chat(name, *tool_turns("Bash", {"command": f"cd {folder} && ls"}, ""), cwd="/projects/widget")
    ana.publish(team, *ACME, "--map", f"/projects/widget={WIDGET}")
    assert seen_by(team, "ben") == ["a program's", "above", "scratch"]


def test_a_later_visit_closes_or_withdraws_a_published_session_and_says_so(team, ana):
    restricted = ana.chat("Goes to payroll")
    ana.chat("Its subagent", "Done.", session=restricted, agent="a1b2c3")
    outside = ana.chat("Goes to the diary")
    ana.publish(team, *ACME)
    ana.move(restricted, checkout(ana, PAYROLL), "Salaries")
    ana.move(outside, checkout(ana, DIARY), "Dear diary")
    printed = ana.publish(team, *ACME, "--exclude-subagents").stdout
    assert f"2 published sessions: also ran in {PAYROLL}" in printed
    assert "Closed 2 sessions" in printed
    assert "Withdrew 1 session" in printed
    assert seen_by(team, "ben") == []
    assert seen_by(team, "ana") == ["Goes to payroll", "Its subagent"]
    assert "Closed" not in ana.publish(team, *ACME).stdout


def test_a_session_that_was_published_by_its_last_folder_alone_is_withdrawn(team, ana):
    session = ana.chat("Dear diary")
    ana.publish(team)
    ana.transcript(session).unlink()
    lose_state(ana)
    ana.move(ana.chat("Dear diary", session=session, cwd=checkout(ana, DIARY)), ana.checkout())
    assert "Withdrew 1 session" in ana.publish(team).stdout
    assert seen_by(team, "ana") == []


def test_a_narrower_run_or_a_deleted_folder_withdraws_nothing(team, ana):
    other = checkout(ana, "github.com/acme/docs")
    ana.move(ana.chat("Ran in both"), other, "More")
    ana.publish(team, *ACME)
    ana.publish(team)
    shutil.rmtree(other)
    lose_state(ana)
    ana.publish(team, *ACME)
    assert seen_by(team, "ben") == ["Ran in both"]


def test_a_subagent_stays_private_when_its_parent_s_transcript_is_deleted(team, ana):
    diary = checkout(ana, DIARY)
    parent = ana.chat("Dear diary", cwd=diary)
    ana.chat("Its subagent", "Done.", session=parent, agent="a1b2c3")
    ana.publish(team)
    ana.transcript(parent, diary).unlink()
    ana.publish(team)
    ana.publish(team)
    assert seen_by(team, "ana") == []


def test_only_republishing_widens_and_its_preview_says_so(team, ana):
    folder = ana.checkout("reused", f"https://{PAYROLL}")
    ana.chat("Salaries", cwd=folder)
    ana.publish(team, *ACME)
    shutil.rmtree(folder)
    lose_state(ana)
    ana.checkout("reused")
    ana.publish(team, *ACME)
    assert seen_by(team, "ben") == []
    printed = ana.publish(team, *ACME, "--republish").stdout
    assert f"1 published session: will be seen by people who may not read {PAYROLL}" in printed
    assert seen_by(team, "ben") == ["Salaries"]


def test_a_visit_to_where_one_may_not_publish_costs_only_that_session(team, ben):
    session = ben.chat("Goes to payroll")
    ben.publish(team, *ACME)
    ben.move(session, checkout(ben, PAYROLL), "Salaries")
    ben.chat("Stays here")
    assert ben.sync(team, *ACME, "--yes").returncode == 1
    assert seen_by(team, "ben") == ["Stays here"]


def test_a_visit_to_an_excluded_folder_excludes_the_session(team, ana):
    (excluded := ana.checkout() / "hr").mkdir()
    ana.run("exclude", excluded)
    ana.move(ana.chat("Goes to HR"), excluded, "Salaries")
    ana.publish(team)
    assert seen_by(team, "ana") == []


def test_an_edit_is_traced_in_the_repository_that_holds_the_file(team, ana):
    docs = "github.com/acme/docs"
    paths = [checkout(ana, docs) / "guide.md", ana.checkout() / ".claude/worktrees/gone/app.py"]
    writes = [tool_turns("Write", {"file_path": str(path), "content": "text"}, "Done.") for path in paths]
    ana.chat("Write both", *writes[0], *writes[1])
    ana.publish(team)
    ana.publish(team, *ACME)
    reader = team.caller("ben")
    assert "Write both" in reader.call("why", file="guide.md", project=docs)["markdown"]
    assert "Write both" in reader.call("why", file="/elsewhere/widget/app.py", project=WIDGET)["markdown"]
