import json
import shlex

import pytest


@pytest.fixture(autouse=True)
def _standing_in_a_checkout(brain, me, monkeypatch):
    (me.home / ".ssh").mkdir()
    (me.home / ".ssh" / "config").write_text("Host work\n  HostName github.com\n")
    folder = me.checkout("shell", "git@work:acme/shell.git") / "src"
    folder.mkdir()
    (folder / "pool.py").touch()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("BRAIN_MCP_URL", brain.url)


def test_what_is_written_from_a_checkout_is_found_there(cli):
    written = cli(
        *("checkpoint", "Fix", "timeouts", "--failed", "Doubling the pool size", "--next", "Shard it"),
        *("--decision", "Keep one pool", "--file", "./pool.py"),
    )
    assert "in github.com/acme/shell on main" in written.out
    assert "Shard it" in json.loads(cli("resume", "--json").out)["markdown"]
    cli("checkpoint", "Paint the shed", "--branch", "other")
    assert "Shard it" not in cli("resume", "--branch", "other").out
    assert "Doubling" in cli("tried", "double the pool size").out
    assert "Keep one pool" in cli("why", "pool.py").out
    assert "Keep one pool" not in cli("why", "../pool.py/x").out


def test_stored_text_cannot_drive_the_terminal(cli):
    cli("note", "zebra \x07\x9b2J \u202e crossing \udcff")
    for shown in (cli("search", "zebra").out, cli("resume").out):
        assert "crossing" in shown
        assert not set(shown) & set("\x07\x9b\u202e")


def test_another_repository_does_not_get_this_checkout_s_branch(cli):
    assert cli("--repository", "github.com/acme/far", "note", "Hello").out.endswith(
        "in github.com/acme/far.\n"
    )


def test_a_folder_with_no_origin_is_a_project_only_on_a_personal_server(cli, serve, home, monkeypatch):
    monkeypatch.chdir(home)
    assert "has no Git origin" in cli("note", "Hello").err
    assert "every repository" in cli("search", "anything").out
    personal = serve(mode="personal", auth_mode="none", allowed_repositories=None)
    assert f"local:{home}" in cli("note", "Hello", "--endpoint", personal.url).out


def test_a_new_digest_starts_where_the_last_one_stopped(cli):
    name = ("--repository", "github.com/acme/weekly")
    cli("note", "The rowan export is out", *name)
    assert "rowan" in cli("digest", *name).out
    assert "rowan" in cli("digest", "--new", *name).out
    cli("note", "The sloe import is out", *name)
    news = cli("digest", "--new", *name).out
    assert ("sloe" in news, "rowan" in news, "Anchor:" in news) == (True, False, False)
    assert "rowan" in cli("digest", "--new", "--person", "ana@example.com", *name).out


def test_a_bare_date_is_a_local_day(brain, me, monkeypatch):
    project, at = "github.com/acme/dated", {"brain/recordedAt": "2026-06-10T22:00:00Z"}
    brain.caller("ana").call("remember", project=project, text="The yew index stays", _meta=at)
    monkeypatch.setenv("TZ", "AEST-10")  # where that was 8 in the morning of the 11th
    day = ("--repository", project, "--since", "2026-06-11", "--until", "2026-06-11", "--endpoint", brain.url)
    assert "yew" in me.run("digest", *day).stdout
    assert "2026-06-11  ana" in me.run("search", "yew", *day).stdout


def test_about_takes_a_name_of_several_words(cli):
    cli("note", "We run Quince Bouncer in transaction mode")
    assert "transaction mode" in cli("about", "Quince", "Bouncer").out


def test_a_search_goes_on_from_its_cursor(cli, brain, me):
    for animal in ("okapi", "tapir"):
        me.chat(f"Tune the birch pool for the {animal}", "Tuned.", cwd=me.checkout("shell"))
    me.publish(brain, "--repository", "github.com/acme/shell")
    first = cli("search", "birch", "--limit", 1).out
    second = cli("search", "birch", "--limit", 1, *shlex.split(first.splitlines()[-1])[-2:]).out
    assert {("okapi" in page, "tapir" in page) for page in (first, second)} == {(True, False), (False, True)}


def test_a_question_leads_to_a_session_that_can_be_read_whole_in_local_time(cli, brain, me, monkeypatch):
    long_reply = " ".join(f"medlar{number}" for number in range(9000))
    turns = ["Why does the quince import stall?", "It waits on a lock.", "Go on", long_reply, "Thanks"]
    monkeypatch.chdir(orchard := me.checkout("orchard", "https://github.com/acme/orchard"))
    session = me.chat(*turns, cwd=orchard, at="2026-03-04T20:00:00Z")
    cli("--repository", "github.com/acme/orchard", "--yes")
    brain.caller("ana").settle()
    for command in ("recall", "context"):
        assert "waits on a lock" in cli(command, "quince import stall").out

    monkeypatch.setenv("TZ", "Asia/Seoul")
    whole = me.run("read", session[:8], "--endpoint", brain.url).stdout
    assert "\n#0 user, 2026-03-05 05:00\n    Why does the quince import stall?\n" in whole
    assert f"\n    {long_reply}\n\n#4 user" in whole
    assert "2026-03-05" in me.run("forget", session, "--dry-run", "--endpoint", brain.url).stdout
    assert "2026-03-05" in me.run("resume", "--endpoint", brain.url, cwd=orchard).stdout
    digest = me.run("digest", "--since", "2026-03-05", "--endpoint", brain.url, cwd=orchard).stdout
    assert ("quince" in digest, "2026-03-04" in digest) == (True, False)

    [found] = json.loads(cli("search", "waits on a lock quince", "--limit", "1", "--json").out)["sessions"]
    page = cli("read", f"{found['url']}?seq=1#e1", "--limit", "1").out
    assert ("waits on a lock" in page, "medlar" in page, "--cursor" in page) == (True, False, True)
