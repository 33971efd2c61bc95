import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain_sync.format import shell
from brain_sync.format.patches import shell_work

seeded = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def words(script):
    return [[command.words for command in pipeline.commands] for pipeline in shell.pipelines(script)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("a 'b; c' && d 2>&1 |\n e # f; g", [[["a", "b; c"]], [["d"], ["e"]]]),
        ('(a "b \\" $(c d)") & e `f`', [[["a", 'b " $(…)'], ["c", "d"]], [["e", "$(…)"], ["f"]]]),
        ("a \\\n b <<E; c\nnot; run\nE\nd", [[["a", "b"]], [["c"]], [["d"]]]),
        ("a \"$(cat <<'E'\nIt's (fixed\nE\n)\"; b", [[["a", "It's (fixed"], ["cat"]], [["b"]]]),
        ("a 'never closed; b", [[["a", "never closed; b"]]]),
    ],
)
def test_a_line_is_split_as_a_shell_would_split_it(script, expected):
    assert words(script) == expected


@seeded
@given(st.lists(st.lists(st.text(" \n\t'\"\\$`(){}<>|&;#aé"), min_size=1, max_size=4), max_size=4))
def test_quoted_words_come_back_whole(commands):
    script = "; ".join(map(shlex.join, commands))
    assert [command.words for command in shell.commands(script)] == commands


@seeded
@given(
    st.lists(st.sampled_from([*" \n'\"\\$`()<>|&;#a2\r", "$(", "<<a", "cd "]), max_size=30),
    st.integers(1, 40),
)
def test_any_text_is_split_into_spans_that_follow_one_another(pieces, times):
    script = "".join(pieces) * times
    edges = [edge for pipeline in shell.pipelines(script) for edge in (pipeline.start, pipeline.end)]
    assert edges == sorted(edges)
    assert all(0 <= edge <= len(script) for edge in edges)


def test_only_a_folder_that_is_spelled_out_and_entered_counts():
    script = "cd /a && make; cd b; cd $X; echo 'cd /c'; cat <<E\ncd /d\nE\ncd -"
    assert shell_work(script).folders == ["/a", "/a/b"]


@pytest.mark.parametrize(
    ("script", "folders"),
    [
        ("cd /w/pay && git -C ../app log; cd lib", ["/w/pay", "/w/pay/../app", "/w/pay/lib"]),
        ("bash -lc 'cd /w/pay; make' && cd lib", ["/w/pay", "lib"]),
        ('echo cd /w/pay; cd "$OUT"; git commit -C HEAD', []),
    ],
)
def test_a_command_line_names_the_folders_that_it_runs_in(script, folders):
    assert shell_work(script).folders == folders
