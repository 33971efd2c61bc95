"""What a person holds back stays back, and what goes wrong is said."""

import json
import os
import shutil

from tests.support.secrets import TOKEN
from tests.support.servers import WIDGET

SCOPE = ("--repository", WIDGET)


def titles(server):
    reader = server.caller("ben")
    reader.settle()
    return sorted(session["title"] for session in reader.sessions())


def test_exclusions_and_maps_hold_for_the_timer_until_they_are_taken_back(serve, ana):
    server, old = serve(), ana.home / "src" / "old"
    ana.chat("Fix the login", cwd=old)
    private = ana.chat("Draft a review")
    ana.publish(server, "--exclude", private[:8], "--map", f"{old}={WIDGET}")
    assert ana.run("schedule", *SCOPE, "--no-timer", "--yes").returncode == 0
    ana.chat("Fix the footer", cwd=old)
    assert ana.run("--scheduled").returncode == 0
    assert titles(server) == ["Fix the footer", "Fix the login"]

    ana.chat("Write my diary", cwd=ana.checkout("old", "https://github.com/ana/diary"))
    ana.run("exclude", "--remove", private[:8])
    ana.run("--scheduled")
    assert titles(server) == ["Draft a review", "Fix the footer", "Fix the login"]
    assert ana.run("maps", "--remove", old).stdout.startswith("No folder is mapped.")


def test_the_first_release_s_exclusions_become_standing_ones(ana):
    private = ana.chat("Draft a review")
    (config := ana.home / ".config/brain-sync/config.json").parent.mkdir(parents=True)
    job = {
        "endpoint": "https://brain.invalid/mcp",
        "excludedSessions": [private],
        "folderMap": [["/old", WIDGET]],
    }
    config.write_text(json.dumps({"lastJob": job}))
    assert json.loads(ana.run("--dry-run", "--json", *SCOPE).stdout)["sessions"] == 0
    assert ana.run("maps").stdout == f"/old={WIDGET}\n"


def test_a_failing_git_costs_only_its_folder_and_fails_the_sync(serve, ana, monkeypatch):
    server, guarded = serve(), ana.checkout("guarded")
    ana.chat("Fix the login")
    ana.chat("Fix the footer", cwd=guarded)
    (git := ana.home / "bin" / "git").parent.mkdir()
    refusal = 'case "$*" in *guarded*) echo "fatal: Operation not permitted" >&2; exit 128;; esac'
    git.write_text(f'#!/bin/sh\n{refusal}\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    monkeypatch.setenv("PATH", f"{git.parent}{os.pathsep}{os.environ['PATH']}")
    done = ana.sync(server, *SCOPE, "--yes")
    assert (done.returncode, titles(server)) == (1, ["Fix the login"])
    assert f"Git failed in {guarded}: fatal: Operation not permitted" in done.stderr
    assert "not permitted" in json.loads(ana.run("status", "--json").stdout)["lastFailure"]
    ana.run("exclude", guarded)
    assert ana.sync(server, *SCOPE, "--yes").returncode == 0


def test_a_session_can_be_read_and_its_redactions_seen_before_anything_is_sent(serve, ana):
    server = serve()
    ana.chat(
        "Deploy the shop", f"First line.\nI ran `login --with {TOKEN}` twice.", at="2026-03-01T09:00:00Z"
    )
    ana.chat("Draft a review", "It is a harsh one.")
    done = ana.answer("r 1\ns\nd 1\nr 1\nl\n\ny\n", "--endpoint", server.url, *SCOPE)
    assert "    It is a harsh one." in done.stderr
    assert "assistant    I ran `login --with [REDACTED:github_token]` twice." in done.stderr
    assert "'1' is not a number in the list" in done.stderr
    assert TOKEN not in done.stdout + done.stderr
    assert titles(server) == ["Deploy the shop"]


def test_the_preview_names_who_can_read_and_a_closed_repository_costs_only_itself(serve, ana, tmp_path):
    payroll, vault = "github.com/acme/payroll", "github.com/acme/vault"
    rights = {"restricted": {payroll: ["ana@example.com", "cy@example.com"], vault: ["cy@example.com"]}}
    (tmp_path / "rights.json").write_text(json.dumps(rights))
    server = serve(allowed_repositories="github.com/acme/*", rights_file=tmp_path / "rights.json")
    ana.chat("Fix the login")
    for name in (payroll, vault):
        ana.chat("Check the sums", cwd=ana.checkout(name[-5:], f"https://{name}"))
    done = ana.sync(server, "--repository", "github.com/acme/*", "--yes")
    assert f"except {payroll}: only ana@example.com, cy@example.com and admins" in done.stdout
    assert "Published 2 sessions" in done.stdout
    assert (done.returncode, vault in done.stderr) == (1, True)


def test_a_merge_is_reported_by_the_timer_when_no_session_is_new(serve, ana):
    server, folder = serve(), ana.checkout()
    ana.git(folder, "commit", "--allow-empty", "-m", "Start")
    ana.git(folder, "checkout", "-b", "rowan")
    ana.git(folder, "commit", "--allow-empty", "-m", "Add the rowan export")
    ana.chat("Add the rowan export", "Added.", branch="rowan")
    server.caller("ana").call("checkpoint", project=WIDGET, task="Add the rowan export", branch="rowan")
    assert ana.run("schedule", "--endpoint", server.url, *SCOPE, "--no-timer", "--yes").returncode == 0
    ana.git(folder, "checkout", "main")
    ana.git(folder, "merge", "rowan")
    assert "Nothing new" in ana.run("--scheduled").stdout
    assert "## Merged" in server.caller("ben").call("resume", project=WIDGET)["markdown"]


def test_a_suggested_map_is_offered_and_nothing_is_asked_about_no_sessions(serve, ana):
    server = serve()
    ana.chat("In an archived worktree", cwd=ana.home / "workspaces/widget/lima")
    scope = ("--endpoint", server.url, "--repository", WIDGET)
    declined = ana.answer("n\n", *scope)
    assert declined.returncode == 0
    assert "Publish" not in declined.stderr
    assert "Published 1 session" in ana.answer("y\ny\n", *scope).stdout
    assert f"workspaces/widget={WIDGET}" in ana.run("maps").stdout
