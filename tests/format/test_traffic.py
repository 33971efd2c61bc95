import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_server.api.mcp import TOOLS as SERVED
from brain_sync.format.sessions import Role
from brain_sync.format.text import NOTICE
from brain_sync.format.traffic import OMITTED, TOOLS, Traffic, fact_of, has_signs, kept_command

CALL, RESULT = Role.TOOL_CALL, Role.TOOL_RESULT
LAST_LINE = "Signals: no_record. Anchor: a_12"
BRIEFING = f"<brain-briefing>\n{NOTICE}\nA private plan\n</brain-briefing>"


def kept(*entries):
    """Each entry is `(role, tool, text)`, and may end with its call's number."""
    traffic = Traffic()
    for entry in entries:
        traffic.learn(*entry[:3])
    return [traffic.kept(*entry).text for entry in entries]


def test_every_tool_that_the_server_has_is_known():
    assert set(TOOLS) >= set(SERVED)


@pytest.mark.parametrize(
    "tool",
    [
        "mcp__brain__search",
        "mcp_brain_resume",
        "brain_why",
        "brain.digest",
        "user-brain-about",
        "mcp__plugin_brain_brain__recall",
        "mcp__claude_ai_Brain__remember",
        "mcp__brain-personal__checkpoint",
        "x.before_you_try",
    ],
)
def test_only_the_fact_of_a_call_is_kept_under_any_client_s_name(tool):
    assert kept((CALL, tool, f"{tool}\ntext: private"), (RESULT, tool, "private")) == [tool, OMITTED]


@pytest.mark.parametrize("tool", ["mcp__jetbrains__search", "WebSearch", "mcp__brain__deploy", "research"])
def test_other_tools_are_kept_whole(tool):
    assert kept((CALL, tool, "asked"), (RESULT, tool, "answered")) == ["asked", "answered"]


def test_a_reply_gives_away_a_brain_that_was_connected_under_another_name():
    remember, search, other = "mcp__memory__remember", "mcp__memory__search", "mcp__wiki__search"
    entries = [(CALL, remember, "private"), (CALL, other, "public"), (RESULT, search, f'"notice":"{NOTICE}"')]
    assert kept(*entries) == [remember, "public", OMITTED]


@pytest.mark.parametrize(
    "text",
    [
        "command: brain-sync note private",
        "description: Write it down\ncommand: cd api && brain-sync note private | tail -1",
        "command: bash -lc 'BRAIN_MCP_URL=http://localhost/mcp uvx --from git+URL brain-sync note private'",
        "cmd: timeout 20 ~/.local/bin/brain-sync note private",
        'command: & "C:\\Program Files\\uv\\brain-sync.exe" note private',
        "command: set -e\n  python3 -m brain_sync note private",
        "command: echo $(brain-sync note private)",
        'await tools.exec_command({cmd: "brain-sync note private"})',
    ],
)
def test_a_command_keeps_only_its_name_and_loses_its_output(text):
    entries = [(CALL, "Bash", f"Bash\n{text}", 1), (CALL, "Bash", "ls", 2)]
    entries += [(RESULT, "Bash", "a.py", 2), (RESULT, "Bash", "private", 1)]
    assert kept(*entries) == ["Bash\ncommand: brain-sync note", "ls", "a.py", OMITTED]


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("Bash", "command: git commit -m 'Explain brain-sync search'"),
        ("Bash", "command: grep -rn brain-sync docs"),
        ("Bash", "command: cat publisher/brain_sync/cli.py"),
        ("Bash", "command: cd ~/src/brain-sync && pytest"),
        ("Bash", "command: uv run pytest publisher/brain_sync"),
        ("Bash", "command: uv tool install brain-sync"),
        ("Bash", "command: cat > start.md <<'EOF'\nbrain-sync setup\nEOF"),
        ("Bash", 'command: git commit -m "Explain it\n\nbrain-sync setup is new"'),
        ("Bash", "command: grep -E 'uv|brain-sync ' README.md"),
        ("Write", "content: Run this:\nbrain-sync setup"),
    ],
)
def test_naming_the_command_is_not_running_it(tool, text):
    assert kept((CALL, tool, text), (RESULT, tool, "output")) == [text, "output"]


@pytest.mark.parametrize(
    ("command", "left"),
    [
        ("pytest -q; brain-sync note 'private; really'", "pytest -q; brain-sync note"),
        ("brain-sync note private && pytest", "brain-sync note && pytest"),
        ("brain-sync note - <<E\nprivate\nE\npytest", "brain-sync note\npytest"),
        ("make\necho private | uvx brain-sync note -", "make\nbrain-sync note"),
    ],
)
def test_work_beside_a_write_is_kept_with_its_output(command, left):
    assert kept_command(command) == left
    for tool, shape in [("Bash", "Bash\ncommand: {}\ndescription: Test"), ("exec", 'tools.a({{cmd:"{}"}})')]:
        entries = [(CALL, tool, shape.format(command), 1), (RESULT, tool, "FAILED\nStored: r_1", 1)]
        assert kept(*entries) == [shape.format(left), "FAILED\nStored: r_1"]


@pytest.mark.parametrize(
    ("ours", "printed", "left"),
    [
        ("note a", "Stored: r_1\nClose to it:\nprivate", f"FAILED\nStored: r_1\n{OMITTED}"),
        ("resume", f"# Resume private\n{NOTICE}\nprivate", f"FAILED\n{OMITTED}"),
        ("doctor", "Server: ok", "FAILED\nServer: ok"),
        ("recall a; make", f"{NOTICE}\nprivate\n{LAST_LINE}\nNo rule", f"FAILED\n{OMITTED}\nNo rule"),
        ("recall a; brain-sync search b", f"{NOTICE}\n{LAST_LINE}\n[cut] private", f"FAILED\n{OMITTED}"),
        ("resume", "[cut by the client] private", OMITTED),
        ("resume | tail -1", "private", OMITTED),
        ("note a | tail -1", "private", OMITTED),
        ("note a --json", '{"close": "private"}', OMITTED),
        ("blame a.py", f"private\n{NOTICE}", OMITTED),
    ],
)
def test_shared_output_is_kept_only_as_far_as_it_is_certainly_not_brains(ours, printed, left):
    call = (CALL, "Bash", f"Bash\ncommand: pytest; brain-sync {ours}", 1)
    assert kept(call, (RESULT, "Bash", f"FAILED\n{printed}", 1))[1] == left


def test_work_that_was_kept_beside_a_command_is_not_traffic():
    traffic = Traffic()
    assert not traffic.includes(CALL, "Bash", "Bash\ncommand: pytest; brain-sync resume", 1)
    assert not traffic.includes(RESULT, "Bash", f"FAILED\n{OMITTED}\nNo rule", 1)
    assert fact_of(CALL, "Bash", "Bash\ncommand: pytest; brain-sync note private").endswith(
        "; brain-sync note"
    )


def test_a_command_that_the_person_typed_is_a_call_too():
    entries = [(Role.USER, "", "!brain-sync why private.py", 1), (RESULT, "Bash", "private", 1)]
    assert kept(*entries) == ["!brain-sync why", OMITTED]


@pytest.mark.parametrize(
    "added",
    [
        f"\n\n<brain-hint>\n{NOTICE}\nprivate\n</brain-hint>",
        f"\n<brain-hint>\n{NOTICE}\nWrap it in &lt;brain-hint> and &lt;/brain-hint>, in private\n</brain-hint>",
        f"\n\n<hook_context>&lt;brain-hint&gt;\n{NOTICE}\nprivate\n&lt;/brain-hint&gt;</hook_context>",
        f'\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\n<brain-hint>\n{NOTICE}\npriv',
    ],
)
@pytest.mark.parametrize("tool", ["bash", "mcp__wiki__search"])
def test_a_hint_is_cut_from_a_result_whose_own_output_stays(tool, added):
    assert kept((CALL, tool, "make", 1), (RESULT, tool, f"No rule{added}", 1)) == ["make", "No rule"]


def test_a_script_that_calls_a_tool_is_a_call():
    script = (
        CALL,
        "exec",
        "await tools.exec_command(a); await tools.mcp__brain__remember({text: 'private'})",
    )
    assert kept(script, (RESULT, "exec", "private")) == [
        "exec\ncommand: tools.mcp__brain__remember()",
        OMITTED,
    ]


@pytest.mark.parametrize(
    "name", ["tools.brain.checkpoint", 'tools["brain"].checkpoint', "tools.brain['checkpoint']"]
)
def test_a_script_may_name_the_server_and_the_tool_apart(name):
    script = (CALL, "execute", f"execute\ncode: return await {name}({{task: 'private'}})")
    assert kept(script) == ["execute\ncommand: tools.brain.checkpoint()"]


def test_results_that_name_no_call_are_all_dropped_while_one_of_brain_s_is_open():
    ours, other = (CALL, "Bash", "command: brain-sync resume"), (CALL, "Bash", "ls")
    results = [(RESULT, "Read", "a"), (RESULT, "Bash", "b"), (RESULT, "Bash", "c")]
    assert kept(ours, other, *results, other, (RESULT, "Bash", "d"))[2:] == ["a", OMITTED, OMITTED, "ls", "d"]


def test_a_briefing_is_cut_from_a_message_and_a_mention_is_not():
    mentions = [f"What does '{NOTICE}' mean?", "Wrap it in <brain-briefing> and </brain-briefing>. "]
    assert kept(*((Role.USER, "", text) for text in mentions)) == mentions
    assert kept((Role.USER, "", f"{BRIEFING}\nCarry on"), (Role.SYSTEM, "", BRIEFING)) == [
        "Carry on",
        OMITTED,
    ]


_PIECES = [
    "brain-sync ",
    "command: ",
    "tools.",
    "a",
    " ",
    "\n",
    '"',
    "/",
    "=",
    "(",
    NOTICE,
    "<brain-briefing>",
]
_RUNS = st.lists(st.tuples(st.sampled_from(_PIECES), st.sampled_from([1, 1, 2, 3_000])), max_size=5)


@given(st.sampled_from(Role), st.sampled_from(["", "Bash", "brain_why"]), _RUNS)
def test_what_is_kept_is_kept_again_whatever_long_runs_the_text_has(role, tool, runs):
    text = "".join(piece * times for piece, times in runs)
    (once,) = kept((role, tool, text))
    assert kept((role, tool, once)) == [once]
    assert has_signs(text) or Traffic().includes(role, tool, text) == Traffic().includes(role, tool, "")
