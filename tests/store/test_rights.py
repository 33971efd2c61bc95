from brain_server.store.rights import Rights
from brain_server.store.sessions import Filters, Sessions
from brain_sync.format import times
from brain_sync.format.sessions import FileRef, entry_key
from tests.support.servers import WIDGET
from tests.support.sessions import put

PAYROLL = "github.com/acme/payroll"


def test_a_hidden_repository_changes_no_answer(open_store):
    with open_store(repository_aliases=f"github.com/acme/wages={PAYROLL}") as store:
        sessions = Sessions(store.database, store.names.limited_to(Rights(hidden=frozenset({PAYROLL}))))
        put(
            store,
            "same-open",
            ["one"],
            files=[FileRef("a.py", True, entry_key("same-open 0"))],
        )
        shown, ids = sessions.find("same"), range(1, 9)

        def answers():
            return [
                (sessions.find("same"), sessions.by_ids(ids), sessions.own(shown.owner, "same-child")),
                (
                    sessions.subagents(shown),
                    sessions.parents([shown]),
                    sessions.uuids_of(shown.owner, ["same-child"]),
                ),
                (sessions.touches("a.py"), sessions.tallies("owner"), sessions.tallies("repository")),
                (sessions.entries_at([(id_, 0) for id_ in ids]), sessions.latest_by_week(times.now(), 2)),
                *((sessions.entries(id_), sessions.transcript(id_), sessions.files(id_)) for id_ in ids),
                *(
                    (sessions.browse(filters, 1), sessions.spans(filters), sessions.latest_position(filters))
                    for filters in (
                        Filters(),
                        Filters(PAYROLL),
                        Filters("github.com/acme/*"),
                        Filters(file="a.py"),
                    )
                ),
            ]

        before = answers()
        touched = [FileRef("a.py", True, entry_key("same-parent 0"))]
        put(store, "same-parent", ["one", "two"], repository=PAYROLL, files=touched)
        put(store, "same-child", ["one", "two"], repository="github.com/acme/wages", parent_uuid="same-open")
        touched = [FileRef("a.py", True, entry_key("same-moved 0"))]
        put(store, "same-moved", ["one", "two"], other_repositories=("github.com/acme/wages",), files=touched)
        put(store, "same-helper", ["one", "two"], parent_uuid="same-parent")
        assert answers() == before
        assert shown.repository == WIDGET
