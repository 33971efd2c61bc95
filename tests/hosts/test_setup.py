import json
import subprocess
import tomllib

import pytest

from brain_sync.cli.setup import offer_to_connect
from brain_sync.config import load_config
from brain_sync.endpoint import Endpoint, agreed_scope
from brain_sync.hosts.wiring import jsonc
from brain_sync.hosts.wiring.catalog import known_hosts
from brain_sync.hosts.wiring.documents import Document
from brain_sync.local import announcing_local, withdraw_local
from tests.support.waiting import eventually

THEIRS = {
    ".claude/settings.json": '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}]}}',
    ".codex/config.toml": '# mine\r\nmcp_servers.o.command = "o" # theirs\nmodel = "x"\r\n\n[tui]\ntheme = "dark"',
    ".cursor/mcp.json": '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"brain": {"command": "older"}\r\n\t}\r\n}\r\n',
    ".config/zed/settings.json": '// mine\n{\n  "theme": "a//b", /* é */\n  "x": [1,], // last\n}\n',
    ".gemini/settings.json": '{\r\n"mcpServers": {"brain": {"url": "\\u00e9" /* old */}},\n"hooks": {}\r\n}\n',
    ".codeium/windsurf/mcp_config.json": "",
}


def files(home):
    paths = (path for path in home.rglob("*") if path.is_file() and "brain-sync" not in path.parts)
    return {path: path.read_bytes() for path in paths if "brain-backup" not in path.name}


@pytest.fixture
def setup(cli, brain, home):
    for host in known_hosts():
        host.folder.mkdir(parents=True)
    for name, text in THEIRS.items():
        (home / name).write_bytes(text.encode())
    return lambda *more, **options: cli("setup", "--endpoint", brain.url, *more, **options)


@pytest.mark.parametrize("token", ["", "sesame"])
def test_all_hosts_are_wired_once_and_then_put_back(setup, brain, home, monkeypatch, token):
    monkeypatch.setenv("BRAIN_TOKEN", token)
    before = files(home)
    assert setup("--yes").code == 0
    wired = files(home)
    assert {path for path, text in wired.items() if brain.url.encode() in text} == {
        entry.path for host in known_hosts() for entry in host.entries
    }
    assert not any(b"sesame" in text for text in wired.values())
    assert all(word in b"".join(wired.values()) for word in (b"// last", b"# theirs", b'"date"'))
    assert {path.read_bytes() for path in home.rglob("*.brain-backup-*")} == set(before.values())
    assert "Nothing to change" in setup("--yes").out
    assert files(home) == wired
    assert setup("--undo", "--yes").code == 0
    assert files(home) == before
    assert not load_config().tokens


def test_hints_are_in_the_plan_and_a_refusal_removes_their_hooks_and_holds(setup, home):
    def events():
        return set(json.loads((home / ".claude/settings.json").read_text())["hooks"])

    assert "only from github.com/acme/api" in setup("--dry-run", "--repository", "github.com/acme/api").out
    setup("--yes")
    assert events() == {"SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure"}
    assert "Give no hints" in setup("--yes", "--no-hints").out
    assert events() == {"SessionStart"}
    assert "const hints = false" in (home / ".config/opencode/plugins/brain-sync.js").read_text()
    assert "Nothing to change" in setup("--yes").out


def test_brain_local_offers_to_connect_the_agents_until_it_is_answered(home, monkeypatch, capsys):
    def offer(answer):
        monkeypatch.setattr("brain_sync.cli.setup.confirm", lambda _: answer)
        with announcing_local(url):
            offer_to_connect(url)
        return capsys.readouterr().out

    url = "http://127.0.0.1:4001/mcp"
    assert offer(True) == ""
    (home / ".claude").mkdir()
    assert "Wired Claude Code" in offer(True)
    assert json.loads((home / ".claude.json").read_text())["mcpServers"]["brain"]["type"] == "stdio"
    assert agreed_scope(Endpoint(url), load_config()) == ("*",)
    withdraw_local(url)
    assert agreed_scope(Endpoint(url), load_config()) == ()  # for whoever listens there next
    assert offer(True) == ""
    (home / ".codex").mkdir()
    assert "Codex" in offer(False)
    assert offer(True) == ""


def test_undo_keeps_what_was_added_since(setup, home):
    setup("--yes")
    path = home / ".claude.json"
    path.write_text(jsonc.put(path.read_text(), ("mcpServers", "new"), {"url": "u"}))
    setup("--undo", "--yes")
    assert json.loads(path.read_text()) == {"mcpServers": {"new": {"url": "u"}}}


def test_a_new_address_replaces_the_old_everywhere(setup, cli, brain, home):
    setup("--yes")
    cli("setup", "--yes", "--endpoint", brain.url.replace("127.0.0.1", "localhost"))
    assert not any(b"127.0.0.1" in text for text in files(home).values())


def test_nothing_changes_in_a_dry_run_or_without_consent(setup, home):
    before = files(home)
    assert [setup("--dry-run").code, setup().code, setup(answers=["n"]).code] == [0, 1, 1]
    assert (files(home), load_config().endpoint) == (before, "")


@pytest.mark.parametrize("text", [b"{", b"[]", b'{"mcpServers": []}', b"\xff", b"{,}"])
def test_a_malformed_file_is_refused_and_costs_only_its_host(setup, home, text):
    (home / ".cursor/mcp.json").write_bytes(text)
    done = setup("--yes")
    assert (done.code, "mcp.json is malformed" in done.out) == (1, True)
    assert (home / ".cursor/mcp.json").read_bytes() == text
    assert (home / ".claude.json").exists()


def test_an_edit_that_would_change_another_setting_is_refused_in_the_plan(setup, home, monkeypatch):
    put = jsonc.put
    monkeypatch.setattr(jsonc, "put", lambda *arguments: put(*arguments).replace("a//b", "light"))
    done = setup("--yes")
    assert (done.code, "could not be edited without changing other settings" in done.out) == (1, True)
    assert (home / ".config/zed/settings.json").read_text() == THEIRS[".config/zed/settings.json"]


def test_what_a_running_host_saves_during_an_edit_is_not_overwritten(setup, home, monkeypatch):
    def save_meanwhile(document):
        document.path.write_text('{"saved": true}')
        return ""

    monkeypatch.setattr(Document, "back_up", save_meanwhile)
    assert "Try again" in setup("--yes", "--host", "windsurf").err
    assert (home / ".codeium/windsurf/mcp_config.json").read_text() == '{"saved": true}'


def test_a_file_with_the_server_and_the_hook_loses_both_and_nothing_else(setup, home):
    path = home / ".gemini/settings.json"
    path.unlink()
    setup("--yes", "--hook-wait", "10")
    (hook,) = json.loads(path.read_text())["hooks"]["SessionStart"][0]["hooks"]
    assert (hook["command"].endswith("--wait 10"), hook["timeout"]) == (True, 14_000)
    path.write_text(jsonc.put(path.read_text(), ["theme"], "dark"))
    setup("--undo", "--yes")
    assert json.loads(path.read_text()) == {"theme": "dark"}


def test_undo_gives_back_the_settings_that_the_first_release_moved_into_our_table(setup, home):
    setup("--yes", "--host", "codex")
    path = home / ".codex/config.toml"
    path.write_text(
        'mcp_servers.o.command = "o"\n[mcp_servers.brain]\nurl = "u"\nmodel = "x"\n[tui]\ntheme = "dark"'
    )
    setup("--undo", "--yes")
    assert tomllib.loads(path.read_text()) == tomllib.loads(THEIRS[".codex/config.toml"])


def test_a_linked_file_stays_linked(setup, home):
    link = home / ".gemini/settings.json"
    link.symlink_to(link.rename(home / "dotfile"))
    setup("--yes")
    assert link.is_symlink()
    assert "brain" in (home / "dotfile").read_text()


def test_the_installed_hook_needs_nothing_from_the_shell(setup, brain, me, programs, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(me.home / "it's $odd"))
    brain.caller("ben").call("checkpoint", project="github.com/acme/wired", branch="main", task="Mend it")
    setup("--yes")
    (hook,) = json.loads((me.home / ".cursor/hooks.json").read_text())["hooks"]["sessionStart"]
    event = json.dumps({"workspace_roots": [str(me.checkout("wired", "https://github.com/acme/wired"))]})
    bare = {"HOME": me.home, "PATH": programs.folder}
    output = eventually(
        lambda: subprocess.check_output(hook["command"], shell=True, env=bare, input=event, text=True)
    )
    assert "Mend it" in output


@pytest.mark.parametrize("how", ["named", "asked"])
def test_only_a_named_scope_or_an_answer_publishes(setup, brain, me, programs, how):
    programs.mock("systemctl")
    name = f"github.com/acme/{how}"
    me.chat("Hello", "Hi", cwd=me.checkout(how, f"https://{name}"))
    setup("--yes")
    assert not brain.caller("ana").sessions(repository=name)
    setup("--yes", "--repository", name) if how == "named" else setup(answers="yyy")
    assert brain.caller("ana").sessions(repository=name)
    assert load_config().scheduled_job.repositories == (name,)


def test_with_no_chats_yet_it_asks_only_about_those_to_come(setup, me, programs):
    programs.mock("systemctl")
    done = setup("--repository", "github.com/acme/unused", answers="yyy")
    assert "Publish what is added to these repositories from now on?" in done.out + done.err
    assert "Publish 0" not in done.out + done.err
