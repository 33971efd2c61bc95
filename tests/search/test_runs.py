"""Reading commands, and the error lines of their output."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_server.search import invocations
from brain_server.search.runs import error_lines


def errors(output, has_failed=True):
    return [line.text for line in error_lines(output, has_failed=has_failed)]


@pytest.mark.parametrize(
    ("command", "names", "hides_status"),
    [
        ("cd web && npm run build", ["npm run build"], False),
        ("CI=1 timeout 60 go test ./... 2>&1 | tail -5", ["go test"], True),
        ("cargo fmt; cargo clippy --all", ["cargo fmt", "cargo clippy"], True),
        ("python3 -m pytest -q tests", ["python3 -m pytest"], False),
        ("git commit -m 'run npm test' && ls", [], False),
        ("python - <<'EOF'\nimport make\nEOF", [], False),
    ],
)
def test_a_line_runs_the_projects_own_commands(command, names, hides_status):
    line = invocations.parse(command)
    assert [invocation.name for invocation in line.invocations] == names
    assert line.hides_status == hides_status


@pytest.mark.parametrize(
    "line",
    [
        "Compiling thiserror v2.0.18 from source",
        "reading the file src/errors/handler.py now",
        "warning: this call can fail at run time",
        "  12 │ throw the error to the caller",
        "$ grep error in the build log",
    ],
)
def test_names_warnings_and_quoted_source_are_no_errors(line):
    assert not errors(line, has_failed=False)


def test_a_short_line_announces_the_next_and_a_terse_failure_is_its_own_error():
    assert errors("ok\nok\n--- FAIL: TestSync\n  want three refs, got two\nok") == [
        "want three refs, got two"
    ]
    assert errors("accepts at most 1 arg, received 2") == ["accepts at most 1 arg, received 2"]


@pytest.mark.parametrize(
    "frame",
    [
        "Exit code 126\n{}",
        "Chunk ID: 1f\nWall time: 0.1 seconds\nProcess exited with code 126\nOutput:\n{}\n",
        "<untrusted_context>\nOutput: {}\nExit Code: 126\nProcess Group PGID: 18697\n</untrusted_context>",
        "{}\n<shellId: 0 completed with exit code 126>",
        "{}\n\nCommand exited with code 126",
    ],
)
def test_an_error_is_the_same_in_each_clients_frame(frame):
    assert errors(frame.format("quiver: this project lacks thrum")) == ["quiver: this project lacks thrum"]


def test_paths_numbers_and_hashes_do_not_make_another_error():
    template = "TypeError: cannot read the lock of job {} in {} at commit {}"
    (first,) = error_lines(template.format(7, "/home/ana/app/x.js", "deadbeef1"), has_failed=True)
    (second,) = error_lines(template.format(912, "C:\\app\\y.js", "abc1234"), has_failed=True)
    assert first.digest == second.digest


@given(
    st.lists(st.sampled_from(["error", "İ", " ", "\n", "\\n", ":", "Exit code 1", "/a/b", "x y z", "'", "|"]))
)
def test_any_text_gives_lines_that_it_has(pieces):
    text = "".join(pieces)
    assert all(line in text for line in errors(text))
    assert all(invocation.name for invocation in invocations.parse(text).invocations)
