import random
import threading

import pytest

from brain_server.store.forgetting import Identity
from brain_server.store.log import ChangeKind
from brain_server.store.sessions import Filters
from brain_sync.format.errors import InvalidError, NotFoundError, RefusedError
from brain_sync.format.protocol import SessionVersion
from brain_sync.format.sessions import body_digest
from tests.support.sessions import START, put

ANA, BEN = "ana@example.com", "ben@example.com"


def texts(store, uuid, owner=ANA):
    return [entry.text for entry in store.sessions.stream(store.sessions.find(uuid, owner))]


def test_versions_in_any_order_add_up_and_keep_every_seq(store):
    turns = [f"turn {number}" for number in range(30)]
    lengths = random.Random(1).sample(range(1, 31), 12)
    for tried, length in enumerate(lengths, 1):
        put(store, "growing", turns[:length], title=f"at {length}")
        assert texts(store, "growing") == turns[: max(lengths[:tried])]
    assert store.sessions.find("growing").title == f"at {max(lengths)}"


def test_an_unchanged_session_logs_nothing(store):
    put(store, "same", ["one", "two"])
    before = store.log.head()
    assert put(store, "same", ["one", "two"]).entries == 0
    assert store.log.head() == before


def test_a_stored_entry_can_only_be_extended(store):
    put(store, "live", ["question", "The ans"])
    put(store, "live", ["another question", "The answer."])
    put(store, "live", ["question", "The ans"])
    assert texts(store, "live") == ["question", "The answer."]


def test_replacing_keeps_the_public_id_and_erases_the_old_text(store):
    put(store, "redone", ["a regret", "kept"])
    before = store.sessions.find("redone").public_id
    put(store, "redone", ["[REDACTED:custom]", "kept"], replace=True)
    assert store.forgetting.purge()
    assert store.sessions.find(before).entry_count == 2
    assert texts(store, "redone") == ["[REDACTED:custom]", "kept"]
    assert not store.merging.held(ANA, [body_digest(b"a regret")])


def test_a_hash_confirms_only_one_s_own_text(store):
    put(store, "hers", ["private words"])
    digest = body_digest(b"private words")
    assert (store.merging.held(ANA, [digest]), store.merging.held(BEN, [digest])) == ({digest}, set())


def test_two_people_with_one_uuid_have_a_session_each(store):
    put(store, "shared-id", ["hers"])
    put(store, "shared-id", ["his"], owner=BEN)
    assert (texts(store, "shared-id", ANA), texts(store, "shared-id", BEN)) == (["hers"], ["his"])
    with pytest.raises(InvalidError, match="several sessions"):
        store.sessions.find("shared", "someone@example.com")


def test_forgetting_takes_all_descendants_and_keeps_them_out(store):
    put(store, "parent", ["secret", "Done."])
    put(store, "child", ["work"], is_subagent=True, parent_uuid="parent")
    put(store, "grandchild", ["more"], is_subagent=True, parent_uuid="child")
    put(store, "other", ["public", "Done."])
    store.forgetting.forget([Identity(ANA, "claude", "parent")])
    assert put(store, "parent", ["secret"], replace=True).forgotten == 1
    assert put(store, "late", ["late work"], is_subagent=True, parent_uuid="grandchild").forgotten == 1
    unseen = [SessionVersion("claude", "c", "", "b"), SessionVersion("claude", "b", "", "parent")]
    assert store.merging.states(ANA, unseen) == ["forgotten", "forgotten"]
    assert store.forgetting.purge()
    assert [session.uuid for session in store.sessions.browse(Filters(), None)] == ["other"]
    assert texts(store, "other") == ["public", "Done."]
    with pytest.raises(NotFoundError):
        store.sessions.find("child")


def test_renames_apply_to_what_is_already_stored(open_store):
    with open_store() as store:
        put(store, "old-times", ["one"], repository="github.com/acme/old")
    renames = {
        "repository_aliases": "github.com/acme/old=github.com/acme/new",
        "person_aliases": f"{ANA}=Ann@example.com",
    }
    with open_store(**renames) as store:
        put(store, "old-times", ["one", "two"], owner="ann@example.com", repository="github.com/acme/new")
        put(store, "untouched", ["one"], repository="github.com/acme/old")
        for filters in (
            Filters(repository="old"),
            Filters(repository="new", person="ann"),
            Filters(person=ANA),
        ):
            found = store.sessions.browse(filters, None)
            assert [(s.owner, s.repository, s.entry_count) for s in found] == [
                ("ann@example.com", "github.com/acme/new", count) for count in (2, 1)
            ]


def test_a_project_may_be_a_short_name_only_if_that_is_unambiguous(store):
    put(store, "a", ["x"], repository="github.com/acme/api")
    assert store.names.project("API") == store.names.project("acme/api") == "github.com/acme/api"
    put(store, "b", ["x"], repository="github.com/acme/labs/api")
    with pytest.raises(InvalidError, match="could be"):
        store.names.project("api")
    with pytest.raises(RefusedError, match="not allowed"):
        store.names.project("git@github.com:ana/diary.git")


def test_browsing_by_pages_misses_no_session_that_ties_on_time(store):
    for number in range(7):
        put(store, f"tied-{number}", ["x"], at=START)
    seen, after = [], None
    while page := store.sessions.browse(Filters(), 3, after):
        seen += [session.uuid for session in page]
        after = (page[-1].ended_at, page[-1].id)
    assert sorted(seen) == [f"tied-{number}" for number in range(7)]


def test_a_session_that_keeps_growing_keeps_one_change_in_the_log(store):
    for length in range(1, 6):
        before = store.log.head().position
        put(store, "watched", [f"message {n}" for n in range(length)])
        (change,) = store.log.after(ChangeKind.SESSION, 0)
        assert change.position > before
    assert store.sessions.by_ids([change.subject])[change.subject].entry_count == 5


def test_a_follower_skips_nothing_under_concurrent_writers(store):
    writers = [
        threading.Thread(
            target=lambda w=w: [put(store, f"{w}-{n}", ["shared", f"{w} {n}"]) for n in range(15)]
        )
        for w in range(4)
    ]
    for writer in writers:
        writer.start()
    followed, busy = [], True
    while busy:
        busy = any(writer.is_alive() for writer in writers)
        followed += [
            change.position for change in store.log.after(ChangeKind.SESSION, max(followed, default=0))
        ]
    assert followed == list(range(1, 61))
