import json
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_sync.config import load_config
from brain_sync.hosts.wiring import jsonc
from brain_sync.hosts.wiring.catalog import known_hosts
from tests.support.waiting import eventually

THEIRS = {
    ".claude/settings.json": '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "date"}]}]}}',
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "o" # theirs\n',
    ".cursor/mcp.json": '\ufeff{\r\n\t"mcpServers": {\r\n\t\t"brain": {"command": "older"}\r\n\t}\r\n}\r\n',
    ".config/zed/settings.json": '// mine\n{\n  "theme": "a//b", /* é */\n  "x": [1,], // last\n}\n',
    ".gemini/settings.json": '{"mcpServers": {}}',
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
def test_all_nine_hosts_are_wired_once_and_then_put_back(setup, brain, home, monkeypatch, token):
    monkeypatch.setenv("BRAIN_TOKEN", token)
    before = files(home)
    assert setup("--yes").code == 0
    wired = files(home)
    assert sum(brain.url.encode() in text for text in wired.values()) == 9 + 3
    assert not any(b"sesame" in text for text in wired.values())
    assert all(word in b"".join(wired.values()) for word in (b"// last", b"# theirs", b'"date"'))
    assert {path.read_bytes() for path in home.rglob("*.brain-backup-*")} == set(before.values())
    assert "Nothing to change" in setup("--yes").out
    assert files(home) == wired
    assert setup("--undo", "--yes").code == 0
    assert files(home) == before
    assert not load_config().tokens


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


def test_a_host_s_own_command_is_used_and_its_failure_reported(setup, brain, programs):
    programs.mock("claude")
    programs.mock("codex", "echo too old >&2; exit 2")
    done = setup("--yes")
    assert programs.calls[0] == f"claude mcp add --transport http --scope user brain {brain.url}/mcp"
    assert (done.code, "too old" in done.err) == (1, True)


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


_KEYS = st.sampled_from(["a", "b", "//", '"'])
_VALUES = st.recursive(
    st.none() | st.sampled_from(["/*", ",}", "\\", 1.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner),
    max_leaves=6,
)


@given(
    st.dictionaries(_KEYS, _VALUES),
    _KEYS,
    _VALUES,
    st.sampled_from([" ", " // c,}\n", "/* c */"]),
    st.booleans(),
)
def test_an_edit_changes_one_value_and_keeps_the_comments(data, key, value, gap, trailing):
    items = f",{gap}".join(f"{json.dumps(name)}:{json.dumps(item)}{gap}" for name, item in data.items())
    text = f"{{{gap}{items}{',' * (trailing and bool(data))}{gap}}}"
    changed = jsonc.put(text, [key], value)
    assert jsonc.load(changed) == data | {key: value}
    removed = jsonc.remove(changed, [key])
    assert jsonc.load(removed) == {name: item for name, item in data.items() if name != key}
    assert removed.count(" c") == text.count(" c")
