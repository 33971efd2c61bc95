import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain_sync.format.edits import Edit
from brain_sync.format.flattened import command_in, edits_in, listing
from brain_sync.format.sessions import Role
from brain_sync.sources._render import call_text

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@ def f\n keep\n-one\n+two\n*** End Patch"
PATCHED = [Edit("a.py", "keep\none", "keep\ntwo")]


def edits(tool, arguments):
    return edits_in(Role.TOOL_CALL, tool, call_text(tool, arguments))


@pytest.mark.parametrize(
    ("tool", "keys", "extra"),
    [
        ("Edit", ("file_path", "old_string", "new_string"), {"replace_all": False}),
        ("StrReplace", ("path", "old_string", "new_string"), {}),
        ("replace", ("file_path", "old_string", "new_string"), {"instruction": "Do\nit"}),
        ("edit", ("filePath", "oldString", "newString"), {"replaceAll": True}),
        ("Write", ("file_path", None, "content"), {}),
        ("write", ("filePath", None, "content"), {}),
        ("write_file", ("file_path", None, "content"), {}),
        ("Write", ("path", None, "contents"), {}),
        ("NotebookEdit", ("notebook_path", None, "new_source"), {"cell_id": "c1"}),
        ("edit_file", ("target_file", None, "code_edit"), {"instructions": "Add"}),
    ],
)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_an_edit_is_read_back_from_its_text_whatever_the_order_of_its_arguments(tool, keys, extra, data):
    lookalike = "name: b" if keys[0] == "path" else "path: /b"  # a line with the tool's own key is ambiguous
    lines = st.sampled_from(["x = 1", "", "  y: 2", lookalike, "description: d", "*** End Patch", "é\r"])
    old, new = ("\n".join([*data.draw(st.lists(lines, max_size=4)), "end"]) for _ in range(2))
    edit = Edit(
        "/w/my app.py", old if keys[1] else "", new, "write" if "write" in tool.lower() else "replace"
    )
    arguments = [(key, value) for key, value in zip(keys, edit[:3], strict=True) if key] + list(extra.items())
    assert edits(tool, dict(data.draw(st.permutations(arguments)))) == [edit]


def test_each_pair_of_a_multiple_edit_is_an_edit():
    pairs = [
        {"old_string": "a\n  b", "new_string": "c", "replace_all": True},
        {"old_string": "d", "new_string": ""},
    ]
    expected = [Edit("/a", "a\n  b", "c"), Edit("/a", "d", "")]
    assert edits("MultiEdit", {"file_path": "/a", "edits": pairs}) == expected
    assert edits("MultiEdit", {"edits": pairs, "file_path": "/a"}) == expected


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("apply_patch", PATCH),
        ("ApplyPatch", {"patch": PATCH}),
        ("apply_patch", {"patchText": PATCH}),
        ("shell", {"command": f"apply_patch {PATCH}"}),
        ("exec_command", {"cmd": f"apply_patch <<'END'\n{PATCH}\nEND"}),
        ("exec", f'await tools.apply_patch("{PATCH}");'),
        ("exec", f"await tools.apply_patch('{json.dumps(PATCH)[1:-1]}');"),
        ("Bash", {"command": "git apply <<E\n--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n keep\n-one\n+two\nE"}),
        (
            "fileChange",
            {"changes": [{"path": "a.py", "kind": {"type": "update"}, "diff": "@@\n keep\n-one\n+two"}]},
        ),
    ],
)
def test_a_patch_is_found_however_it_is_applied(tool, arguments):
    assert edits(tool, arguments) == PATCHED


def test_a_patch_names_the_files_that_it_adds_moves_and_deletes():
    patch = (
        "*** Add File: n\n+x\n+\n+y\n*** Delete File: d\n*** Update File: a\n*** Move to: b\n@@\n-1\n@@\n+2"
    )
    assert edits("apply_patch", patch) == [
        Edit("n", "", "x\n\ny", "write"),
        Edit("d", "", "", "delete"),
        Edit("a", "", "", "delete"),
        Edit("b", "1", ""),
        Edit("b", "", "2"),
    ]


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("cat > a.py <<'EOF'", "a.py"),
        ('cat <<-EOF >> "my a.py"', "my a.py"),
        ("cat <<EOF | sudo tee -a /etc/a", "/etc/a"),
        ("cd src && mkdir x; cd x && cat >a.py << EOF", "src/x/a.py"),
        ('git commit -m "$(cat <<EOF', None),
        ("python - > out.txt <<EOF", None),
        ("cat > $FILE <<EOF", None),
        ("cat > a.py <<NEVER", None),
    ],
)
def test_a_heredoc_is_an_edit_if_it_is_written_to_a_file(command, path):
    body = "x = 1\ncat > inner <<X"
    kind = "replace" if ">>" in command or "tee -a" in command else "write"
    expected = [Edit(path, "", body, kind)] if path else []
    assert edits("Bash", {"command": f"{command}\n{body}\nEOF", "description": "Write"}) == expected


def test_a_shell_edit_is_under_the_commands_folder():
    (edit,) = edits(
        "exec_command", {"cmd": f"apply_patch <<E\n{PATCH}\nE", "workdir": "/w/app", "tty": False}
    )
    assert edit.path == "/w/app/a.py"


def test_a_result_holds_only_the_edits_that_its_reader_listed():
    listed = listing([("a.py", ["@@", " keep", "-one", "+two"]), ("b.py", [])])
    assert edits_in(Role.TOOL_RESULT, "Bash", f"done\n\n{listed}") == [*PATCHED, Edit("b.py", "", "")]
    assert edits_in(Role.TOOL_RESULT, "Bash", PATCH) == edits_in(Role.USER, "", listed) == []
    assert edits("Read", {"file_path": "/a"}) == []


def test_added_lines_leave_out_what_was_only_moved_or_indented():
    assert Edit("a", "a = 1\nb", "b\n\n    a=1\r\n  c\r\nb").added_lines() == ["  c", "b"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Bash", {"command": "make \\\n  all", "description": "Build", "timeout": 5}),
        ("exec_command", {"workdir": "/w", "cmd": "make \\\n  all", "yield_time_ms": 9}),
        ("exec", 'text(await tools.exec_command({cmd:"make \\\n  all","workdir":"/w"}))'),
    ],
)
def test_a_command_is_read_back_from_its_text(tool, arguments):
    assert command_in(Role.TOOL_CALL, tool, call_text(tool, arguments)) == "make \\\n  all"
    assert command_in(Role.TOOL_CALL, "Write", "Write\ncommand: make") == ""
