"""What a later version of a session changes in the entries that are stored, and what an earlier one may not."""

import pytest

from brain_server.store.log import ChangeKind
from brain_sync.format.bodies import Body
from brain_sync.format.edits import Edit
from brain_sync.format.sessions import body_digest
from tests.support.sessions import START, put

HALF, WHOLE = "The key is ghp_Zx81Qw", "The key is [REDACTED:github-token], so set it."


def turn(key, role, text, **more):
    return role, text, {"key": key, "at": START + key} | more


def stored(store, field):
    return [getattr(entry, field) for entry in store.sessions.transcript(store.sessions.find("s").id)]


def test_an_entry_that_was_stored_half_streamed_is_corrected_and_erased(store):
    put(store, "s", ["Which key?", HALF], read_at=1)
    put(store, "s", ["Which key?", WHOLE], read_at=2)
    put(store, "s", ["Which key?", HALF], read_at=1)
    assert stored(store, "text") == ["Which key?", WHOLE]
    assert store.log.latest(ChangeKind.ERASURE)
    assert store.forgetting.purge()
    with pytest.raises(KeyError):
        store.merging.body(body_digest(HALF.encode()), {}.__getitem__)


@pytest.mark.parametrize(
    ("before", "after", "later", "kept"),
    [
        ("One mom", "One moment", {}, "One moment"),
        ("One moment", "One mom", {}, "One moment"),
        ("Running", "Done", {}, "Done"),
        ("Running", "Done", {"read_at": 1}, "Running"),
        ("It is hunter22", "It is [REDACTED:password]", {}, "It is [REDACTED:password]"),
        ("It is [REDACTED:custom]", "It is CUST-1", {"redactor_version": "3/b"}, "It is [REDACTED:custom]"),
        (
            "It is [REDACTED:key]",
            "It is k3y",
            {"redactor_version": "2/a", "reader_version": "9"},
            "It is [REDACTED:key]",
        ),
        ("Commit [REDACTED:random]", "Commit 9f86d08 fixed it", {}, "Commit 9f86d08 fixed it"),
    ],
)
def test_a_text_moves_on_and_never_back(store, before, after, later, kept):
    put(store, "s", [before], read_at=5, redactor_version="3/a")
    put(store, "s", [after], **{"read_at": 6, "redactor_version": "3/a"} | later)
    assert stored(store, "text") == [kept]


def test_stored_entries_gain_structure_in_place_with_nothing_to_erase(store):
    call = "Edit\nfile_path: a.py\nold_string: 1\nnew_string: 2"
    put(
        store,
        "s",
        [turn(1, "tool_call", call, tool="Edit"), turn(2, "tool_result", "Exit code 2", status="failed")],
    )
    assert stored(store, "edits") == [(Edit("a.py", "1", "2"),), ()]
    assert stored(store, "exit_code") == [None, 2]

    edits = (Edit("src/a.py", "1", "2"),)
    structured = [
        turn(1, "tool_call", Body(call, "make", edits).joined(), tool="Edit"),
        turn(2, "tool_result", "Exit code 2", status="failed", exit_code=3),
    ]
    assert put(store, "s", structured, reader_version="3", read_at=1).entries == 0
    assert stored(store, "text") == [call, "Exit code 2"]
    assert stored(store, "edits") == [edits, ()]
    assert stored(store, "command") == ["make", ""]
    assert stored(store, "exit_code") == [None, 3]
    assert store.sessions.find("s").revision == 1
    assert not store.log.latest(ChangeKind.ERASURE)


def test_turns_are_undone_and_redone_by_the_latest_reading(store):
    def reading(at, undone):
        put(store, "s", [turn(1, "user", "Keep"), turn(2, "user", "Use Redis", undone=undone)], read_at=at)
        return stored(store, "undone")[1]

    assert [reading(1, False), reading(2, True), reading(1, False), reading(3, False)] == [
        False,
        True,
        True,
        False,
    ]


def test_turns_that_a_client_deleted_are_undone(store):
    first, regretted, instead = (turn(key, "user", str(key)) for key in (1, 2, 3))
    put(store, "s", [first, regretted], erases_undone=True, read_at=1)
    put(store, "s", [first], erases_undone=True, read_at=2)  # which could be a file cut short
    assert stored(store, "undone") == [False, False]
    put(store, "s", [first, instead], erases_undone=True, read_at=3)
    put(store, "s", [first, regretted], erases_undone=True, read_at=1)
    assert stored(store, "undone") == [False, True, False]


@pytest.mark.parametrize("second_upload", [slice(0, 2), slice(1, 2)])
def test_a_result_that_was_written_before_its_call_is_paired_with_it(store, second_upload):
    turns = [turn(1, "tool_result", "ok", call=7), turn(2, "tool_call", "Edit", call=7)]
    put(store, "s", turns[:1])
    put(store, "s", turns[second_upload])
    assert stored(store, "answers") == [1, None]


def test_an_old_archive_does_not_roll_a_document_back(store):
    for text, read_at in (("First", 1), ("Second", 2), ("First", 1)):
        put(store, "s", [text], source="document", version=text, read_at=read_at, replace=True)
    assert stored(store, "text") == ["Second"]


def test_only_what_an_earlier_release_read_is_parsed_for_its_structure(store):
    calls = [turn(key, "tool_call", "Write\nfile_path: a.py\ncontent: 1", tool="Write") for key in (1, 2)]
    put(store, "s", calls, reader_version="2")
    put(store, "s", calls[1:], reader_version="3", read_at=1)
    assert stored(store, "edits") == [(Edit("a.py", "", "1", "write"),), ()]


def test_a_person_s_own_run_is_paired_with_its_output(store):
    put(store, "s", [turn(1, "user", "!pytest", call=7), turn(2, "tool_result", "1 failed", call=7)])
    assert stored(store, "answers") == [None, 0]
