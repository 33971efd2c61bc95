"""Which sessions a dry run takes, and under which repository. No server is involved."""

import json
import shutil
import stat
import zipfile

import pytest

from brain_sync.format import times
from brain_sync.publish import survey
from brain_sync.publish.placing import Basis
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


def test_real_checkouts_are_placed_by_their_remotes_and_never_by_name(ana):
    (ana.home / ".ssh" / "conf.d").mkdir(parents=True)
    (ana.home / ".ssh" / "config").write_text("Include conf.d/*\nHost *\n  User git\n")
    (ana.home / ".ssh" / "conf.d" / "work").write_text("Host work !home\r\n  HostName=github.com # ours\r\n")
    (ana.home / ".gitconfig").write_text('[url "git@github.com:acme/"]\n\tinsteadOf = acme:\n')
    main = ana.checkout("odd name [é] $x")
    ana.git(main, "commit", "--allow-empty", "-m", "Start")
    ana.git(main, "worktree", "add", ana.home / "tree")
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


def bases(report):
    return {item["basis"] for repository in report["repositories"] for item in repository["indirect"]}


@pytest.mark.parametrize("private_origin", ["https://github.com/ana/diary", None])
def test_a_reused_folder_keeps_each_session_in_its_own_repository(ana, private_origin):
    folder = ana.checkout("scratch", private_origin)
    diary = ana.chat("diary", cwd=folder)
    dry_run(ana)
    ana.chat("diary, since the last sync", cwd=folder, at=times.iso(times.now()))
    ana.chat("its helper", cwd=folder, session=diary, agent="a1b2c3")
    shutil.rmtree(folder)
    ana.checkout("scratch")
    ana.chat("diary", "It has grown.", cwd=folder, session=diary)
    ana.chat("team work", cwd=folder)
    assert titles(dry_run(ana)) == titles(dry_run(ana)) == ["team work"]

    ana.git(folder, "remote", "set-url", "origin", "https://github.com/ana/novel")
    ana.chat("novel", cwd=folder)
    report = dry_run(ana)
    assert (titles(report), bases(report)) == (["team work"], {Basis.REUSED})


def test_a_project_s_first_sessions_follow_it_to_its_first_origin_but_not_into_a_clone(ana):
    started, replaced = ana.home / "started", ana.home / "replaced"
    for folder in (started, replaced):
        folder.mkdir()
        ana.chat(folder.name, cwd=folder)
    dry_run(ana)
    ana.git(started, "init")
    ana.git(started, "commit", "--allow-empty", "-m", "Start")
    ana.git(started, "remote", "add", "origin", f"https://{WIDGET}")
    ana.git(replaced, "clone", started, ".")
    ana.git(replaced, "remote", "set-url", "origin", f"https://{WIDGET}")
    report = dry_run(ana)
    assert titles(report) == ["started"]
    assert [item["reason"] for item in report["skipped"]] == [survey.REUSED]


def test_a_removed_worktree_belongs_to_its_checkout_even_on_a_first_sync(ana):
    main = ana.checkout()
    for name in ("docs/guide.md", "old/notes.md"):
        (main / name).parent.mkdir()
        (main / name).touch()
    ana.git(main, "add", ".")
    ana.git(main, "commit", "-m", "Start")
    ana.git(main, "rm", "-r", "old")
    trees = {
        "removed": main / ".claude/worktrees/fix",
        "deleted": main.with_name("widget-fix"),
        "deleted far away": ana.home / "trees/a/fix",
        "pruned": ana.home / "pruned",
    }
    for title, tree in trees.items():
        ana.git(main, "worktree", "add", "--detach", tree)
        ana.chat(
            title, *tool_turns("Read", {"file_path": f"{tree}/docs/guide.md"}, "Text"), cwd=tree / "docs"
        )
    ana.git(main, "worktree", "remove", trees["removed"])
    for path in (trees["deleted"], ana.home / "trees", main / ".git/worktrees/pruned"):
        shutil.rmtree(path)
    ana.chat("deleted subfolder", cwd=main / "old")
    ana.chat("may have been a private clone", cwd=main / "vendor/diary")
    report = dry_run(ana)
    assert titles(report) == sorted([*trees, "deleted subfolder"])
    assert bases(report) == {Basis.WORKTREE, Basis.ABOVE}
    assert archived_text(report).count('"path":"docs/guide.md"') == len(trees)
    everything = dry_run(ana, "--machine", "laptop")["repositories"]
    assert [repository["name"] for repository in everything] == [WIDGET, f"local:{main}/vendor/diary"]


def test_a_bare_date_is_the_person_s_own_day(ana, monkeypatch):
    monkeypatch.setenv("TZ", "PST8")
    ana.chat("Fix the login", at="2026-06-11T03:00:00Z")
    ana.chat("Fix the footer", at="2026-06-10T03:00:00Z")
    assert titles(dry_run(ana, "--since", "2026-06-10", "--until", "2026-06-10")) == ["Fix the login"]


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


def test_a_fork_that_names_no_original_is_excluded_with_it_even_once_that_is_deleted(ana):
    private = ana.chat("Draft a review", "Here it is")
    ana.chat("Draft a review", "Here it is", "Make it kinder", copy_of=private)
    ana.chat("Draft a review", "Of which pull request?")
    ana.run("exclude", private)
    assert "Here it is" not in archived_text(dry_run(ana))
    ana.transcript(private, ana.checkout()).unlink()
    text = archived_text(dry_run(ana))
    assert "Here it is" not in text
    assert "Of which pull request?" in text
    ana.run("exclude", "--remove", private)
    assert "Make it kinder" in archived_text(dry_run(ana))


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


def test_the_preview_suggests_a_map_but_never_of_the_home_folder(ana):
    for name in ("lima", "oslo/docs"):
        ana.chat(name, cwd=ana.home / "workspaces/widget" / name)
    ana.chat("above", cwd=ana.checkout().parent)
    ana.chat("at home", cwd=ana.home)
    ana.chat("unrelated", cwd=ana.home / "workspaces/taxes")
    suggested = dry_run(ana)["suggestedMaps"]
    assert suggested == [
        {"flag": f"--map {ana.home}/workspaces/widget={WIDGET}", "sessions": 2},
        {"flag": f"--map {ana.home}/src={WIDGET}", "sessions": 1},
    ]
    flags = [word for suggestion in suggested for word in suggestion["flag"].split()]
    assert titles(dry_run(ana, *flags)) == ["above", "lima", "oslo/docs"]
