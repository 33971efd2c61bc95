"""From a line of code to the edit that wrote it."""

import pytest

from brain_server.search.lines import is_telling, traced
from brain_server.search.models import Models
from brain_server.store.forgetting import Identity
from brain_server.store.rights import Rights
from brain_sync.format import times
from brain_sync.format.bodies import Body
from brain_sync.format.edits import Edit
from brain_sync.format.sessions import FileRef, entry_key
from tests.search.indexed import indexed
from tests.support.servers import WIDGET
from tests.support.sessions import START, put

RETRY = """\
def retry(send):
    for attempt in range(MAX_ATTEMPTS):
        if send(timeout='short', jitter=attempt * 0.25):
            break

    log.warning("gave up after the last attempt")"""

PLANNED = "if checkpointActive.Load() {"


def call(tool, number, result="Done.", status="", edits=(), **arguments):
    text = "\n".join([tool, *(f"{name}: {value}" for name, value in arguments.items())])
    body = Body(text, arguments.get("command", ""), edits)
    fields = {"tool": tool, "call": number}
    return [("tool_call", body.joined(), fields), ("tool_result", result, fields | {"status": status})]


def edit(path, old, new, number=1, **result):
    path = f"/home/ana/widget/{path}"
    return call("Edit", number, edits=(Edit(path, old, new),), file_path=path, **result)


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    sessions = {
        "author": edit("src/retry.py", "import log", f"import log\n{RETRY}"),
        "tweaker": edit("src/retry.py", "def retry(send):", "def retry(send):\n    metrics.count('retries')"),
        "remover": edit(
            "src/retry.py", '    log.warning("gave up after the last attempt")', "    raise GaveUp"
        ),
        "failed": edit("src/retry.py", "x", "budget = compute_budget()", status="failed"),
        "refused": edit("src/retry.py", "x", "budget = compute_budget()", status="refused"),
        "rewriter": [
            *call("Read", 1, "1→ancient = load_settings()", file_path="/home/ana/widget/config.py"),
            # With no structure, as an earlier release stored it.
            *call(
                "Write",
                2,
                file_path="/home/ana/widget/config.py",
                content="ancient = load_settings()\nfresh = 12",
            ),
        ],
        "everywhere": [
            *edit("a.py", "x", "from pathlib import Path"),
            *edit("b.py", "x", "from pathlib import Path", 2),
        ],
        "mover": call("Bash", 1, command="git mv src/retry.py lib/moved.py && make"),
        "planner": [
            *edit("../.claude/plans/plan.md", "x", PLANNED),
            *edit("wal.go", "x", PLANNED, 2),
        ],
        "parent": ["Have a helper write the parser."],
    }
    with indexed(tmp_path_factory.mktemp("brain"), Models()) as brain:
        for day, (uuid, turns) in enumerate(sessions.items()):
            put(brain.store, uuid, turns, at=START + day * times.DAY)
        helper = edit("parser.py", "x", "tokens = scan(source)")
        put(brain.store, "helper", helper, is_subagent=True, parent_uuid="parent")
        brain.settle()
        yield brain


def authors(brain, code, file="src/retry.py", **view):
    found = brain.searcher.authors(brain.view(**view), code, file, WIDGET)
    return [(source.session.uuid, source.lines, source.wrote) for source in found]


def test_each_line_goes_to_its_author_and_later_edits_follow(brain):
    head, *body = RETRY.split("\n")
    assert authors(brain, "\n".join(["import log", head, "    metrics.count('retries')", *body])) == [
        ("author", [1, 3, 4, 5, 6, 7], True),
        ("tweaker", [2], True),
        ("remover", [7], False),
    ]


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("\tfor attempt in range( MAX_ATTEMPTS ) :\r", "./src/retry.py"),
        ('if send(timeout="short", jitter=attempt * 0.25,):', "retry.py"),
        ("            jitter=attempt * 0.25,", "src/retry.py"),
        ("for attempt in range(MAX_ATTEMPTS):", "C:\\work\\other-checkout\\src\\retry.py"),
        ("for attempt in range(MAX_ATTEMPTS):", "lib/moved.py"),
        ("for attempt in range(MAX_ATTEMPTS):", ""),
        ("+    for attempt in range(MAX_ATTEMPTS):", "src/retry.py"),
        ("     2→    for attempt in range(MAX_ATTEMPTS):", "src/retry.py"),
        ("2 |     for attempt in range(MAX_ATTEMPTS):", ""),
        ("src/retry.py:2:    for attempt in range(MAX_ATTEMPTS):", "src/retry.py"),
        ("> 2 + for attempt in range(MAX_ATTEMPTS):", "src/retry.py"),
    ],
)
def test_a_line_survives_reformatting_pasting_and_a_recorded_move(brain, code, file):
    assert authors(brain, code, file) == [("author", [0], True)]


@pytest.mark.parametrize(
    ("code", "file"),
    [
        ("import log", "src/retry.py"),
        ("            break", "src/retry.py"),
        ("budget = compute_budget()", "src/retry.py"),
        ("ancient = load_settings()", "config.py"),
        ("from pathlib import Path", "c.py"),
        ("", "src/retry.py"),
    ],
)
def test_no_guess_is_offered(brain, code, file):
    assert authors(brain, code, file) == []


def test_the_same_lines_in_another_file_are_a_guess_and_no_credit(brain):
    (source,) = brain.searcher.authors(brain.view(), RETRY, "billing.py", WIDGET)
    assert (source.session.uuid, source.wrote, source.elsewhere) == ("author", False, True)
    assert traced(RETRY, [source]) == (0, 4)
    assert traced(RETRY, brain.searcher.authors(brain.view(), RETRY, "src/retry.py", WIDGET)) == (4, 4)


def test_a_line_that_a_plan_quotes_is_traced_to_the_code(brain):
    (source,) = brain.searcher.authors(brain.view(), PLANNED, "", WIDGET)
    assert (source.session.uuid, source.path, source.wrote) == ("planner", "/home/ana/widget/wal.go", True)


def test_a_pasted_hunk_keeps_the_numbers_of_its_lines(brain):
    hunk = "@@ -1,1 +1,2 @@\n def retry(send):\n+    metrics.count('retries')"
    assert sorted(authors(brain, hunk)) == [("author", [1], True), ("tweaker", [2], True)]


def test_a_later_session_that_removed_an_edit_s_line_is_named(brain):
    view, author = brain.view(), brain.store.sessions.find("author")
    entries = brain.searcher.edits(view, author, author.started_at, author.ended_at)
    (change,) = brain.searcher.changed_later(view, entries, WIDGET)
    assert (change.edit_seq, change.session.uuid, change.seq, change.lines) == (0, "remover", 0, 1)
    failed = brain.store.sessions.find("failed")
    assert brain.searcher.edits(view, failed, failed.started_at, failed.ended_at) == []


def test_a_turn_that_is_undone_later_writes_no_lines(brain):
    line = "cache = connect_to_redis()"
    turns = edit("cache.py", "x", line)
    put(brain.store, "rewound", turns, read_at=1)
    brain.settle()
    assert authors(brain, line, "cache.py") == [("rewound", [0], True)]
    put(brain.store, "rewound", [(*turn, fields | {"undone": True}) for *turn, fields in turns], read_at=2)
    assert authors(brain, line, "cache.py") == []


def test_an_edit_from_another_repository_is_traced_for_those_who_may_see_both(brain):
    line, api = "PAGE_LIMIT = fetch_limit()", "github.com/acme/api"
    files = [FileRef(path="paging.py", edited=True, key=entry_key("visitor 0"), repository=WIDGET)]
    put(brain.store, "visitor", edit("paging.py", "x", line), repository=api, files=files)
    brain.settle()
    assert authors(brain, line, "paging.py") == [("visitor", [0], True)]
    for hidden in (api, WIDGET):
        assert authors(brain, line, "paging.py", rights=Rights(hidden=frozenset({hidden}))) == []


def test_a_file_is_told_from_its_namesakes_in_any_checkout(brain):
    line = "export * from './checkout-steps'"
    for day, (uuid, path) in enumerate({"nested": "src/cart/index.ts", "top": "index.ts"}.items()):
        files = [FileRef(path=path, edited=True, key=entry_key(f"{uuid} 0"))]
        turns = call("Edit", 1, edits=(Edit(path, "x", line),))
        put(brain.store, uuid, turns, files=files, at=START + day * times.DAY)
    brain.settle()
    for checkout in ("", "/home/ben/worktrees/fix/", "C:/widget/"):
        assert authors(brain, line, f"{checkout}index.ts") == [("top", [0], True)]
        assert authors(brain, line, f"{checkout}src/cart/index.ts") == [("nested", [0], True)]


def test_a_file_written_whole_is_credited_with_what_is_new_in_it(brain):
    assert authors(brain, "ancient = load_settings()\nfresh = 12", "config.py") == [("rewriter", [1], True)]


def test_a_subagent_s_edit_names_its_parent(brain):
    (source,) = brain.searcher.authors(brain.view(), "tokens = scan(source)", "parser.py")
    assert (source.session.uuid, source.seq, source.parent.uuid) == ("helper", 0, "parent")


def test_an_edit_stops_counting_when_its_failure_arrives_or_its_session_goes(brain):
    line, turns = "limit = pick_limit()", edit("late.py", "x", "limit = pick_limit()", status="failed")
    put(brain.store, "pending", turns[:1])
    brain.settle()
    assert authors(brain, line, "late.py") == [("pending", [0], True)]
    assert authors(brain, line, "late.py", rights=Rights(hidden=frozenset({WIDGET}))) == []
    put(brain.store, "pending", turns)
    put(brain.store, "regret", edit("late.py", "x", line), at=START + times.DAY)
    brain.settle()
    assert authors(brain, line, "late.py") == [("regret", [0], True)]
    brain.store.forgetting.forget([Identity("ana@example.com", "claude", "regret")])
    assert authors(brain, line, "late.py") == []


@pytest.mark.parametrize("line", ["}", "return nil", "if err != nil {", "</div>", "i += 1"])
def test_lines_that_anyone_could_have_written_prove_nothing(line):
    assert not is_telling(line)
