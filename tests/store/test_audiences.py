"""A session is seen only by those who may see every repository that it, or its parent, ran in."""

import random
from itertools import combinations

from sqlalchemy import select

from brain_server.store.checks import faults
from brain_server.store.rights import Rights
from brain_server.store.schema import bodies
from brain_server.store.sessions import Filters, Sessions
from brain_sync.format.protocol import Closing
from brain_sync.format.sessions import FileRef, entry_key
from tests.support.servers import WIDGET
from tests.support.sessions import put

ANA = "ana@example.com"
PAYROLL, LEGAL = "github.com/acme/payroll", "github.com/acme/legal"
REPOSITORIES = [WIDGET, PAYROLL, LEGAL]
PARENTS = {"talk": "", "scout": "talk", "helper": "scout", "other": ""}


def without(store, *hidden):
    return Sessions(store.database, store.names.limited_to(Rights(hidden=frozenset(hidden))))


def with_ancestors(uuid):
    return [uuid, *with_ancestors(PARENTS[uuid])] if uuid else []


def test_whatever_order_uploads_come_in_none_widens_an_audience(store):
    chance = random.Random(22)
    for trial in range(6):
        ran_in = {}
        for _ in range(7):
            name = chance.choice(list(PARENTS))
            uuid = f"{name} {trial}"
            first, *others = places = chance.sample(REPOSITORIES, chance.choice([1, 1, 2]))
            if name in ran_in and chance.random() < 0.3:
                store.merging.close(ANA, [Closing("claude", uuid, places)])
            else:
                parent = PARENTS[name] and f"{PARENTS[name]} {trial}"
                turns = ["Go on"] * chance.randint(1, 4)
                put(
                    store, uuid, turns, repository=first, other_repositories=tuple(others), parent_uuid=parent
                )
            ran_in.setdefault(name, set()).update(places)

            expected = {}
            for stored in ran_in:
                line = with_ancestors(stored)
                known = line[: next((n for n, link in enumerate(line) if link not in ran_in), len(line))]
                expected[f"{stored} {trial}"] = set().union(*(ran_in[link] for link in known))
            for hidden in [*combinations(REPOSITORIES, 1), (PAYROLL, LEGAL)]:
                seen = {session.uuid for session in without(store, *hidden).browse(Filters(), None)}
                allowed = {uuid for uuid, audience in expected.items() if audience.isdisjoint(hidden)}
                assert seen & expected.keys() == allowed
    with store.database.snapshot() as connection:
        assert list(faults(connection)) == []


def test_only_republishing_widens(store):
    put(store, "s", ["Salaries"], repository=PAYROLL)
    put(store, "s", ["Salaries", "More"], repository=WIDGET)  # its folder has been reused
    session = store.sessions.find("s")
    assert (session.repository, session.audience) == (PAYROLL, (PAYROLL, WIDGET))

    put(store, "s", ["Salaries", "More", "After /cd"], repository=WIDGET, other_repositories=(PAYROLL,))
    session = store.sessions.find("s")
    assert (session.repository, session.audience) == (WIDGET, (PAYROLL, WIDGET))
    assert without(store, PAYROLL).transcript(session.id) == []

    put(store, "s", ["Salaries"], repository=WIDGET, replace=True)
    assert without(store, PAYROLL).find("s").audience == (WIDGET,)


def test_a_fork_is_as_private_as_its_original_though_its_laptop_no_longer_knows(store):
    put(store, "original", ["Salaries"], repository=PAYROLL)
    put(store, "fork", ["Salaries", "More"], forked_from="original")
    assert without(store, PAYROLL).browse(Filters(), None) == []


def test_a_changed_document_keeps_its_audience(store):
    put(store, "notes.md", ["Bonuses"], source="document", repository=PAYROLL, version="1", replace=True)
    put(store, "notes.md", ["New bonuses"], source="document", repository=WIDGET, version="2", replace=True)
    assert without(store, PAYROLL).browse(Filters(), None) == []


def test_withdrawing_takes_subagents_too_and_leaves_no_tombstone(store):
    put(store, "talk", ["From a private checkout"])
    put(store, "scout", ["Its prompt"], parent_uuid="talk")
    closed = store.merging.close(ANA, [Closing("claude", "talk", withdraw=True)])
    assert closed.withdrawn == ["talk", "scout"]
    assert store.sessions.browse(Filters(), None) == []
    assert put(store, "talk", ["From a private checkout"]).sessions == 1


def test_a_document_that_has_left_its_folder_is_erased_and_can_be_added_again(store):
    put(store, "old.md", ["The standby is in Dublin"], source="document", version="1", replace=True)
    store.merging.close(ANA, [Closing("document", "old.md", withdraw=True)])
    assert store.forgetting.purge()
    with store.database.read() as connection:
        assert connection.execute(select(bodies)).all() == []
    assert put(store, "old.md", ["It is back"], source="document", version="2", replace=True).sessions == 1


def test_an_edit_in_another_repository_is_traced_there_for_those_who_see_both(store):
    put(store, "s", ["Fix it"], files=[FileRef("src/pay.py", True, entry_key("s 0"), PAYROLL)])
    session = store.sessions.find("s")
    assert [touch.repository for touch in store.sessions.touches("pay.py", PAYROLL)] == [PAYROLL]
    assert store.sessions.touches("pay.py", WIDGET) == []
    assert without(store, WIDGET).touches("pay.py", PAYROLL) == []
    assert without(store, PAYROLL).touches("pay.py") == without(store, PAYROLL).files(session.id) == []


def test_a_session_that_was_looked_up_earlier_streams_nothing_to_those_who_may_not_see_it(store):
    put(store, "closed", ["A wombat."])
    session = store.sessions.find("closed")
    assert [entry.text for entry in store.sessions.stream(session)] == ["A wombat."]
    assert list(without(store, WIDGET).stream(session)) == []
