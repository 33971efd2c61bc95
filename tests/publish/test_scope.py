"""Which sessions a dry run takes, and under which repository. No server is involved."""

import json
import shutil
import stat
import subprocess
import zipfile

import pytest

from brain_sync.format import times
from brain_sync.publish import survey
from tests.support.laptops import tool_turns
from tests.support.secrets import TOKEN
from tests.support.servers import WIDGET


def dry_run(laptop, *arguments):
    scope = () if {"--repository", "--machine"} & set(arguments) else ("--repository", WIDGET)
    done = laptop.run("--dry-run", "--json", "--list", *scope, *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def titles(report):
    return sorted(session["title"] for session in report["list"])


def archived_text(report):
    with zipfile.ZipFile(report["archive"]) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist())


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def test_real_checkouts_are_placed_by_their_remotes_and_never_by_name(ana):
    (ana.home / ".ssh" / "conf.d").mkdir(parents=True)
    (ana.home / ".ssh" / "config").write_text("Include conf.d/*\nHost *\n  User git\n")
    (ana.home / ".ssh" / "conf.d" / "work").write_text("Host work !home\r\n  HostName=github.com # ours\r\n")
    (ana.home / ".gitconfig").write_text('[url "git@github.com:acme/"]\n\tinsteadOf = acme:\n')
    main = ana.checkout("odd name [é] $x")
    git(main, "commit", "--allow-empty", "-m", "Start")
    git(main, "worktree", "add", ana.home / "tree")
    (main / "docs").mkdir()
    folders = {
        "subfolder": main / "docs",
        "worktree": ana.home / "tree",
        "ssh alias": ana.checkout("alias", "work:acme/widget.git"),
        "insteadOf": ana.checkout("short", "acme:widget"),
        "fork": ana.checkout("fork", "git@github.com:ana/widget", upstream=f"https://{WIDGET}"),
        "namesake": ana.checkout("widget", "https://github.com/ana/diary"),
        "nested": ana.checkout("odd name [é] $x/vendor", "https://github.com/ana/diary"),
        "no origin": ana.checkout("acme/widget", None),
    }
    for title, folder in folders.items():
        ana.chat(title, cwd=folder)
    report = dry_run(ana)
    assert titles(report) == ["fork", "insteadOf", "ssh alias", "subfolder", "worktree"]
    assert "upstream" in report["repositories"][0]["indirect"][0]["basis"]
    skipped = {item["reason"]: item["where"] for item in report["skipped"]}
    assert skipped == {
        survey.OUT_OF_SCOPE: {"github.com/ana/diary": 2},
        survey.NO_ORIGIN: {str(folders["no origin"]): 1},
    }
    assert "diary" not in archived_text(report)


def test_a_folder_that_is_gone_needs_an_earlier_sync_or_a_map(ana):
    seen, unseen = ana.checkout("seen"), ana.home / "src" / "never-seen"
    ana.chat("seen before", cwd=seen)
    ana.chat("never seen", cwd=unseen / "deep")
    ana.chat("private", cwd=ana.checkout("diary", "https://github.com/ana/diary"))
    dry_run(ana)
    shutil.rmtree(seen)
    report = dry_run(ana)
    assert titles(report) == ["seen before"]
    assert "earlier sync" in report["repositories"][0]["indirect"][0]["basis"]
    assert titles(dry_run(ana, "--map", f"{ana.home}/src={WIDGET}")) == ["never seen", "seen before"]
    assert "private" in titles(dry_run(ana, "--map", f"{ana.home}/src/diary={WIDGET}"))


def test_a_machine_keeps_folders_that_have_no_origin(ana):
    ana.chat("scratch", cwd=ana.home / "Gone")
    ana.chat("work")
    assert [r["name"] for r in dry_run(ana, "--machine", "laptop")["repositories"]] == [
        WIDGET,
        f"local:{ana.home}/Gone",
    ]


def test_the_archive_is_private_and_holds_no_secret_in_text_title_or_path(ana):
    edit = tool_turns(
        "Write", {"file_path": f"{ana.checkout()}/keys/{TOKEN}.txt", "content": f"a\n{TOKEN}"}, "Done."
    )
    ana.chat(f"{'x' * 80} {TOKEN}", *edit, branch=f"try/{TOKEN}")
    done = ana.run("--dry-run", "--repository", WIDGET, "--visibility", "team")
    [archive] = (ana.home / "Downloads").glob("agent-chats-export-*.zip")
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert "3 removed: github_token 3" in done.stdout
    assert "team (unchecked" in done.stdout
    kept = [path.read_text() for path in (ana.home / ".local").rglob("*") if path.is_file()]
    assert TOKEN[:12] not in "".join([done.stdout, archived_text({"archive": archive}), *kept])
    assert '"path":"keys/[REDACTED:github_token].txt"' in archived_text({"archive": archive})


def test_filters_and_exclusions_leave_sessions_and_their_subagents_out(ana):
    ana.chat("january", at="2026-01-10T09:00:00Z")
    march = ana.chat("march", "reply")
    ana.chat("helper", "found it", session=march, agent="a1b2c3")
    (ana.checkout() / "hr").mkdir()
    ana.chat("salaries", cwd=ana.checkout() / "hr")
    assert titles(dry_run(ana, "--since", "2026-02-01", "--exclude-subagents")) == ["march", "salaries"]
    assert titles(dry_run(ana, "--until", "2026-01-10")) == ["january"]
    assert titles(dry_run(ana, "--source", "Codex")) == []
    assert titles(dry_run(ana, "--exclude", march[:8].upper())) == ["january", "salaries"]
    assert ana.run("exclude", ana.checkout() / "hr", march).returncode == 0
    assert titles(dry_run(ana)) == ["january"]
    ana.run("exclude", "--remove", march)
    assert titles(dry_run(ana)) == ["helper", "january", "march"]


def test_delay_holds_back_only_the_new_messages(ana):
    ana.chat("old enough", *["filler"] * 199, "too new", at=times.iso(times.now() - 200 * times.SECOND))
    text = archived_text(dry_run(ana, "--delay", "2m"))
    assert "old enough" in text
    assert "too new" not in text


def test_damage_is_counted_and_costs_only_itself(ana):
    path = ana.transcript(ana.chat("before", "after"))
    first, second = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + b'{"type": "user", "mess\n' + second)
    report = dry_run(ana)
    assert (report["entries"], report["damaged"]) == (2, {"line": 1})


def test_a_title_cannot_drive_the_terminal_or_forge_a_row(ana):
    ana.chat("hi \x1b]0;owned\x07 \x9b2J\rSecrets       none\nVisible to    nobody")
    listing = ana.run("--dry-run", "--list", "--repository", WIDGET).stdout
    assert not set(listing) & set("\x1b\x07\x9b\r")
    assert listing.count("\nVisible to") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dry-run"], "--repository"),
        (["--dry-run", "--repository", "widget"], "is not a repository"),
        (["--dry-run", "--repository", WIDGET, "--since", "last week"], "--since must be an ISO date"),
        (["--dry-run", "--repository", WIDGET, "--source", "vim"], "claude, codex, cursor"),
        (["--dry-run", "--repository", WIDGET, "--exclude", "a-slip"], "names no session"),
        (["--dry-run", "--repository", WIDGET, "--map", "folder"], "FOLDER=REPOSITORY"),
        (["--dry-run", "--archive", "missing.zip"], "no archive at"),
        (["--repository", WIDGET], "No server is set"),
        (["--repository", WIDGET, "--endpoint", "brain"], "must be a URL"),
        (["--repository", WIDGET, "--endpoint", "http://brain.invalid/mcp"], "only over HTTPS"),
    ],
)
def test_a_wrong_flag_gets_one_clear_line(ana, arguments, message):
    done = ana.run(*arguments)
    assert done.returncode == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
