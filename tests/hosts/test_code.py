"""`why` and `blame`, in a real checkout whose lines published sessions wrote."""

import json
import subprocess

import pytest

from brain_sync.cli import excerpts
from brain_sync.cli.excerpts import Lines
from brain_sync.client.connection import Connection
from tests.support.laptops import Laptop, tool_turns

PROJECT = "github.com/acme/traced"
CEILING = "RETRY_CEILING_SECONDS = 47  # the gateway gives up at 50"
FLAG = "ALDER_EXPORT_ENABLED = read_flag('alder')"
BY_HAND = "TYPED_BY_A_PERSON = compute_the_default(3)"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
KEY = ["-----BEGIN PRIVATE KEY-----", KEY_LINE, KEY_LINE[::-1], "-----END PRIVATE KEY-----"]
ODD_NAME = 'src/é "flags".py'


def git(folder, *arguments):
    identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


@pytest.fixture(scope="module")
def worktree(brain, tmp_path_factory):
    """On a branch that adds FLAG to the CEILING of main, which has since moved on."""
    laptop = Laptop(tmp_path_factory.mktemp("laptop"), "ana")
    main = laptop.checkout("traced", f"https://{PROJECT}")
    for ask, name, line in [
        ("Stop the hazel timeouts", "src/limits.py", CEILING),
        ("Add the alder flag", ODD_NAME, FLAG),
    ]:
        edit = {"file_path": f"{main}/{name}", "old_string": "", "new_string": line}
        laptop.chat(ask, *tool_turns("Edit", edit, "Edited."), ("assistant", "Done."), cwd=main)
    laptop.publish(brain, "--repository", PROJECT)
    (main / "src").mkdir()
    (main / "src/limits.py").write_text("\ufeff" + "\n".join([BY_HAND, *KEY, CEILING, ""]), newline="\r\n")
    git(main, "add", "-A")
    git(main, "commit", "-m", "Squashed")
    git(main, "config", "diff.noprefix", "true")
    git(main, "worktree", "add", "-b", "alder", tree := laptop.home / "tree")
    (tree / ODD_NAME).write_text(f"{FLAG}\n++ diff --git\n")
    (tree / "src/limits.py").write_bytes((tree / "src/limits.py").read_bytes().replace(b"MIIE", b"AAAA"))
    (tree / "logo.png").write_bytes(b"\x89PNG\0")
    git(tree, "add", "-A")
    git(tree, "commit", "-m", "Add the flag")
    (main / "src/limits.py").write_text("")
    git(main, "commit", "-am", "Move on")
    return tree


@pytest.fixture(autouse=True)
def sent(brain, me, worktree, monkeypatch):
    """The arguments of each tool call."""
    monkeypatch.chdir(worktree / "src")
    monkeypatch.setenv("BRAIN_MCP_URL", brain.url)
    calls, ask = [], Connection.ask

    def noting(self, path, question, *more):
        calls.append(question["params"]["arguments"])
        return ask(self, path, question, *more)

    monkeypatch.setattr(Connection, "ask", noting)
    return calls


@pytest.mark.parametrize("target", ["limits.py:6", "./limits.py:6:3", "src/limits.py#L6", "limits.py:6-60"])
def test_a_line_leads_to_its_session_and_no_other_line_is_sent(cli, sent, target):
    assert "hazel timeouts" in cli("why", target).out
    assert sent == [{"file": "src/limits.py", "project": PROJECT, "code": CEILING}]


def test_the_tail_of_a_path_is_enough(cli, worktree, monkeypatch):
    monkeypatch.chdir(worktree)
    assert "hazel timeouts" in cli("why", "limits.py:6").out


def test_a_line_that_no_session_wrote_is_said_to_be_so(cli, sent):
    assert "no_record" in json.loads(cli("why", "limits.py:1", "--json").out)["signals"]
    assert sent[0]["code"] == BY_HAND


@pytest.mark.parametrize(
    "command", ["why limits.py:3", "why limits.py:1-4", "why HEAD", "why HEAD~", "blame limits.py"]
)
def test_no_part_of_a_key_is_sent(cli, sent, command):
    cli(*command.split())
    assert not any(part in str(sent) for part in (KEY_LINE[4:], KEY_LINE[::-1]))


@pytest.mark.parametrize("target", ["main..HEAD", "main...alder", "main..", "HEAD", "alder"])
def test_a_branch_is_the_lines_that_it_added(cli, sent, target):
    markdown = cli("why", target).out
    assert ("alder flag" in markdown, "hazel" in markdown, "Signals:" in markdown) == (True, False, False)
    assert f"+++ b/{ODD_NAME}\n@@ -0,0 +1,2 @@\n+{FLAG}\n+++ diff --git\n" in sent[0]["code"]
    assert BY_HAND not in sent[0]["code"]


def test_a_first_commit_is_all_its_lines(cli):
    assert "hazel timeouts" in cli("why", "HEAD~").out


def test_files_that_do_not_fit_one_question_are_named(cli, monkeypatch):
    monkeypatch.setattr(excerpts, "MOST_BYTES", 150)
    assert f"left out: {ODD_NAME}" in cli("why", "HEAD").err


@pytest.mark.parametrize("most_bytes", [excerpts.MOST_BYTES, 70])
def test_blame_marks_the_lines_that_a_session_wrote(cli, monkeypatch, most_bytes):
    monkeypatch.setattr(excerpts, "MOST_BYTES", most_bytes)
    shown = cli("blame", "limits.py").out.splitlines()
    assert shown[0].strip() == f"1 | {BY_HAND}"
    assert shown[5] == f"[1] ana 2026-03-04 6 | {CEILING}"
    assert "Stop the hazel timeouts" in "".join(shown[6:])
    (run,) = json.loads(cli("blame", "limits.py:5-6", "--json").out)["runs"]
    assert (run["first"], run["last"]) == (6, 6)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("why limits.py:7", "has 6 lines"),
        ("why limits.py:0", "count from 1"),
        ("why limits.py:5-2", "count from 1"),
        ("why gone.py:2", "no file gone.py"),
        ("why mian..HEAD", "no commit named 'mian'"),
        ("why HEAD..HEAD", "adds no lines"),
        ("blame ../logo.png", "not UTF-8 text"),
        ("blame .", "no file"),
    ],
)
def test_a_slip_is_explained_and_asks_nothing(cli, sent, command, reason):
    done = cli(*command.split())
    assert (done.code, reason in done.err, sent) == (1, True, [])


def test_a_windows_path_keeps_its_drive():
    assert Lines.parse(r"C:\src\pool.py:12") == Lines(r"C:\src\pool.py", 12, 12)
    assert Lines.parse(r"C:\src\pool.py") is None


@pytest.mark.parametrize(
    "arguments",
    [
        (f"+{CEILING}",),
        (f"  6 | {CEILING}",),
        (f"src/limits.py:6:{CEILING}",),
        ("b/src/limits.py:6",),
        ("limits.py", "--code", f"     6\t{CEILING}"),
    ],
)
def test_a_line_can_be_pasted_from_a_diff_a_viewer_or_grep(cli, arguments):
    assert "hazel timeouts" in cli("why", *arguments).out


@pytest.mark.parametrize(
    ("option", "target", "remedy"),
    [
        ("--depth=1", "HEAD", "git fetch --deepen=1"),
        ("--depth=1", "HEAD~2", "git fetch --unshallow"),
        ("--depth=1", "origin/main..HEAD", "git fetch --unshallow"),
        ("--filter=blob:none", "HEAD", "git diff --stat"),
    ],
)
def test_a_clone_that_lacks_a_change_says_how_to_get_it(
    cli, sent, worktree, home, monkeypatch, option, target, remedy
):
    git(worktree, "config", "uploadpack.allowFilter", "true")
    git(home, "clone", option, "--no-single-branch", worktree.as_uri(), "clone")
    monkeypatch.chdir(home / "clone")
    done = cli("why", target, "--repository", PROJECT)
    assert (done.code, remedy in done.err, sent) == (1, True, [])


def test_a_secret_file_s_values_are_not_sent(cli, sent, home):
    (home / "master.key").write_text("9f86d081884c7d659a2feaa0c55ad015\n")
    cli("blame", home / "master.key")
    assert "9f86d0" not in str(sent)
