"""Edits of other programs' settings change one value, whatever the file looks like."""

import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain_sync.hosts.wiring import jsonc
from brain_sync.hosts.wiring.documents import Document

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


# Each is the top-level lines and the tables of one way to write a list of servers.
_SERVERS = [
    ([], []),
    (['mcp_servers.notes.command = "n"', 'mcp_servers.notes.args = ["a"]'], []),
    (['mcp_servers."my notes" = { command = "n" }'], []),
    (['mcp_servers = { notes = { command = "n" } }'], []),
    (["mcp_servers = {}"], []),
    (['mcp_servers.brain.url = "old"', 'mcp_servers.notes.command = "n"'], []),
    (['mcp_servers.brain.url = "old"', "mcp_servers.brain.enabled = true"], []),
    ([], ["[mcp_servers]"]),
    ([], ['[mcp_servers]\nnotes.command = "n"\nother = { url = "u" }']),
    ([], ['[mcp_servers]\nbrain.url = "old"\nnotes.command = "n"']),
    (
        [],
        ['[mcp_servers.a]\nurl = "a"', '[mcp_servers.a.env]\nA = "1"', '[mcp_servers.b]\nurl = "b" # theirs'],
    ),
    ([], ['[mcp_servers.brain]\ncommand = "old"', '[mcp_servers.brain.env]\nA = "1"', "[mcp_servers.b]"]),
]
_LINES = ['model = "x"', "tui.theme = 1", "# a comment", 'text = """\n[mcp_servers.brain]\n"""']
_TABLES = ["[profiles.a]\nb = 1", "[[list]]\nc = 2"]


@st.composite
def _toml_files(draw):
    lines, tables = draw(st.sampled_from(_SERVERS))
    parts = [*draw(st.permutations(lines + _LINES)), *draw(st.permutations(tables + _TABLES))]
    ends = st.sampled_from(["\n", "\r\n"])
    text = "".join(line + draw(ends) for line in "\n".join(parts).split("\n"))
    return draw(st.sampled_from([text, text.rstrip()]))


@settings(max_examples=80)
@given(_toml_files(), st.sampled_from([{"url": "new"}, {"command": "c", "args": ["a"], "env": {"A": "b"}}]))
def test_a_toml_file_gains_and_loses_one_server(content, entry):
    keys, others = ("mcp_servers", "brain"), tomllib.loads(content)
    servers = others.pop("mcp_servers", {})
    wired = Document(Path("config.toml"), "toml", content).put(keys, entry)
    assert tomllib.loads(wired.content) == others | {"mcp_servers": servers | {"brain": entry}}
    assert wired.content.count("#") == content.count("#")
    servers.pop("brain", None)
    removed = tomllib.loads(wired.remove(keys).content)
    assert (removed.pop("mcp_servers", {}), removed) == (servers, others)


@given(st.lists(st.sampled_from(["\n", "\r\n"]), min_size=7, max_size=7), st.sampled_from(["", "\ufeff"]))
def test_each_line_keeps_its_own_ending(ends, mark):
    lines = ["{", '  "a": {', '    "b": 1', "  },", "  // c", '  "d": 2', "}"]
    content = mark + "".join(map(str.__add__, lines, ends))
    changed = Document(Path("settings.json"), "jsonc", content).put(("a", "brain"), {"url": "u"})
    assert changed.content.endswith("".join(map(str.__add__, lines[3:], ends[3:])))
    assert changed.remove(("a", "brain")).content == content


@pytest.mark.parametrize("run", [" ", "\n", "\\\\", "/*", "//", ",", "[", '\\"'])
def test_a_long_run_in_a_file_is_edited_like_any_other(run):
    text = '{"a": "' + run.replace("\n", " ") * 50_000 + '"' + run * 50_000 * run.isspace() + "}"
    assert Document(Path("settings.json"), "jsonc", text).put(["b"], 1).get(("b",)) == 1


@given(
    st.sampled_from(["", '"', "/*", "["]),
    st.lists(st.sampled_from([*' ,[*\\"', "/* ", '\\"']), min_size=1, max_size=2),
)
@settings(max_examples=25)
def test_a_long_run_that_is_never_closed_is_refused(opening, run):
    with pytest.raises((ValueError, RecursionError)):
        jsonc.load('{"a": ' + opening + "".join(run) * 30_000)
