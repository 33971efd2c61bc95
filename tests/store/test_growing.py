import random

from brain_server.store.checks import faults
from brain_server.store.sessions import Filters, Sessions
from brain_server.store.transcripts import Viewer
from brain_sync.format import times
from brain_sync.format.sessions import FileRef, Role, body_digest
from brain_sync.format.traffic import OMITTED
from tests.support.sessions import START, put

ANA, BEN = "ana@example.com", "ben@example.com"


def turn(key, role, text, **more):
    return role, text, {"key": key, "at": START + key} | more


FIRST_READING = [
    turn(1, "user", "<wrapper>Be brief</wrapper> Fix the queue"),
    turn(2, "tool_call", "Bash true"),
    turn(4, "tool_call", "Edit a.py"),
    turn(5, "tool_result", "Refused, and the user said: use a lock"),
    turn(7, "system", "The plan"),
]
SECOND_READING = [
    turn(1, "user", "Fix the queue"),
    turn(2, "tool_call", "Bash true", call=11),
    turn(3, "tool_result", "", call=11),
    turn(4, "tool_call", "Edit a.py", call=12),
    turn(5, "tool_result", "Refused", call=12, status="refused"),
    turn(6, "user", "use a lock"),
    turn(7, "summary", "The plan"),
]
FIRST = {"reader_version": "1", "title": "<wrapper>", "files": [FileRef("a.py", True, 5)]}
SECOND = {"reader_version": "2", "title": "Fix the queue"}


def read(store, uuid):
    entries = store.sessions.transcript(store.sessions.find(uuid).id)
    return [(entry.seq, entry.role, entry.text, entry.answers, entry.status) for entry in entries]


def test_a_newer_reader_corrects_in_place_and_an_older_one_undoes_nothing(store):
    put(store, "s", FIRST_READING, **FIRST)
    assert put(store, "s", SECOND_READING, **SECOND).entries == 2
    corrected, session, head = read(store, "s"), store.sessions.find("s"), store.log.head()
    assert corrected == [
        (0, "user", "Fix the queue", None, ""),
        (1, "tool_call", "Bash true", None, ""),
        (5, "tool_result", "", 1, ""),
        (2, "tool_call", "Edit a.py", None, ""),
        (3, "tool_result", "Refused", 2, "refused"),
        (6, "user", "use a lock", None, ""),
        (4, "summary", "The plan", None, ""),
    ]
    assert (session.title, session.revision, store.sessions.files(session.id)) == ("Fix the queue", 1, [])
    assert [entry.seq for entry in store.sessions.results(session.id, [1, 2])] == [3, 5]

    put(store, "s", FIRST_READING, **FIRST)
    put(store, "s", SECOND_READING, **SECOND)
    assert (read(store, "s"), store.sessions.find("s"), store.log.head()) == (corrected, session, head)
    assert store.forgetting.purge()
    assert not store.merging.held(ANA, [body_digest(FIRST_READING[0][1].encode())])
    with store.database.snapshot() as connection:
        assert list(faults(connection)) == []


def test_what_an_older_reader_adds_later_is_corrected_too(store):
    put(store, "s", SECOND_READING, **SECOND)
    put(store, "s", [*FIRST_READING, turn(8, "system", "Another plan")], **FIRST)
    put(store, "s", [*SECOND_READING, turn(8, "summary", "Another plan")], **SECOND)
    assert [entry[1] for entry in read(store, "s")[-2:]] == ["summary", "summary"]


def test_a_plan_is_approved_once_and_for_all(store):
    for role in ("assistant", "summary", "assistant"):
        put(store, "s", [turn(1, role, "The plan")])
    assert read(store, "s")[0][1] == "summary"


def test_an_output_that_the_client_has_since_deleted_is_kept(store):
    put(store, "s", [turn(1, "tool_result", "a long output " * 50)], reader_version="1")
    put(store, "s", [turn(1, "tool_result", "Its start: a long", status="failed")], reader_version="2")
    assert read(store, "s") == [(0, "tool_result", "a long output " * 50, None, "failed")]


def test_entries_found_late_are_read_in_their_places_from_anywhere_in_either_direction(store):
    chance = random.Random(1)
    for trial in range(8):
        whole = [turn(key, chance.choice(["user", "system"]), str(key)) for key in range(1, 15)]
        put(store, f"s{trial}", [entry for entry in whole if chance.random() < 0.6] or whole)
        put(store, f"s{trial}", whole)
        session = store.sessions.find(f"s{trial}").id
        entries = store.sessions.transcript(session)
        assert [entry.text for entry in entries] == [text for _, text, _ in whole]
        for backwards, ordered in ((False, entries), (True, entries[::-1])):
            assert store.sessions.transcript(session, None, 3, backwards=backwards) == ordered[:3]
            for place, entry in enumerate(ordered):
                expected = [other for other in ordered[place:] if other.role is Role.USER][:3]
                assert (
                    store.sessions.transcript(session, entry.seq, 3, [Role.USER], backwards=backwards)
                    == expected
                )


def test_a_session_has_a_redactor_s_stamp_only_when_all_of_it_was_scanned(store):
    def stamp(uuid, turns, version):
        put(store, uuid, turns, redactor_version=version)
        return store.sessions.find(uuid).redactor_version

    assert stamp("leaky", ["pass hunter22"], "1/a") == "1/a"
    assert stamp("leaky", ["pass hunter22", "more"], "1/a") == "1/a"
    assert stamp("leaky", ["pass [REDACTED:password]"], "2/a") == "1/a"
    assert stamp("leaky", ["pass [REDACTED:password]", "more"], "2/a") == "2/a"
    assert stamp("clean", ["one"], "1/a") == "1/a"
    assert stamp("clean", ["one", "two"], "2/a") == "2/a"
    assert stamp("clean", ["one"], "1/a") == "2/a"
    assert stamp("clean", ["one", "two", "three"], "1/a") == "1/a"


def test_a_session_dated_in_the_future_counts_from_when_it_was_published(store):
    before, future = times.now(), times.now() + 9_000 * times.DAY
    put(store, "s", ["one", "two"], at=future)
    session = store.sessions.find("s")
    moments = {session.started_at, session.ended_at, *(entry.at for entry in store.sessions.stream(session))}
    assert moments == {session.published_at}
    assert before <= session.published_at <= times.now()
    put(store, "s", ["one"], at=future, title="an old archive")
    assert store.sessions.find("s") == session


def test_a_subagent_is_traced_to_the_call_that_started_it(store):
    put(store, "child", ["work"], is_subagent=True, parent_uuid="parent", parent_call=12)
    put(store, "parent", SECOND_READING)
    find = store.sessions.find
    assert store.sessions.starting_calls(find("parent")) == {find("child").id: 3}


def test_traffic_that_was_stored_whole_is_read_only_by_its_owner_and_admins(store):
    tool = {"tool": "mcp__brain__resume"}
    put(store, "s", [turn(1, "tool_call", "resume it", **tool), turn(2, "tool_result", "private", **tool)])
    put(store, "s", [turn(2, "tool_result", OMITTED, **tool)], reader_version="2")
    session, masked = store.sessions.find("s").id, [tool["tool"], OMITTED]
    for viewer, sees in ((Viewer(ANA), True), (Viewer(BEN, is_admin=True), True), (Viewer(BEN), False)):
        sessions = Sessions(store.database, store.names, viewer)
        assert [entry.text for entry in sessions.transcript(session)] == (
            ["resume it", "private"] if sees else masked
        )
        assert [entry.text for entry in sessions.entries(session)] == masked
        assert sessions.entries_at([(session, 1)])[session, 1].text == OMITTED


def test_a_document_is_replaced_and_erased_and_never_expires(store):
    put(store, "doc", ["Old text", "Kept"], source="document", version="a")
    put(store, "doc", ["New text"], source="document", version="b", at=START + times.DAY)
    put(store, "doc", ["Old text", "Kept"], source="document", version="a")
    assert store.forgetting.expire(times.now()) == 0
    assert store.forgetting.purge()
    assert [entry[2] for entry in read(store, "doc")] == ["New text"]
    assert not store.merging.held(ANA, [body_digest(b"Old text")])
    assert store.sessions.browse(Filters(include_documents=False), None) == []


def test_the_latest_session_of_each_week_is_found(store):
    for days in (1, 2, 8, 30, 40):
        put(store, f"s{days}", ["x"], at=START - days * times.DAY)
    (latest,) = store.sessions.latest_by_week(START, 2).values()
    assert sorted((START - at) // times.DAY for at in latest) == [1, 8, 30]
