import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brain_server.memory import names
from tests.support.laptops import Laptop, tool_turns
from tests.support.servers import WIDGET, Server


@pytest.fixture(scope="module")
def about(tmp_path_factory):
    folder = tmp_path_factory.mktemp("about")
    ana, ben = Laptop(folder / "ana", "ana"), Laptop(folder / "ben", "ben")
    ben.chat(
        "Why does PgBouncer drop prepared statements?",
        "PgBouncer is in transaction mode, which SQLAlchemy does not expect.",
        at="2026-03-01T09:00:00Z",
    )
    ben.chat(
        "Tidy the compose file",
        "The pg_bouncer service now waits for HAProxy and SQLAlchemy.",
        at="2026-03-09T09:00:00Z",
    )
    for day, path in enumerate(("cart/index.ts", "search/index.ts"), 1):
        write = tool_turns("Write", {"file_path": f"{ana.checkout()}/{path}", "content": "x"}, "Written.")
        ana.chat(
            f"Restyle banner number {day}", *write, ("assistant", "Restyled."), at=f"2026-02-0{day}T09:00:00Z"
        )
    with Server(folder / "server") as server:
        ana.publish(server)
        ben.publish(server)
        ben = server.caller("ben")
        ben.call(
            "remember",
            project=WIDGET,
            kind="decision",
            text="We keep pgbouncer on port 6432.",
            tags=["pooling"],
        )
        ben.call("remember", project=WIDGET, kind="person", text="Ana looks after the storefront.")
        yield lambda name: ben.call("about", project=WIDGET, name=name)


@pytest.mark.parametrize("spelling", ["PgBouncer", "pgbouncer", "PG_BOUNCER"])
def test_a_thing_under_any_spelling_has_its_records_its_people_and_its_neighbours(about, spelling):
    told = about(spelling)["markdown"]
    assert all(
        part in told
        for part in ("port 6432", "Most lately, ben@", "prepared statements", "waits for HAProxy")
    )
    assert told.partition("## Named with it\n")[2].splitlines()[0] == "- SQLAlchemy"
    assert "- pooling" in told
    assert "ana@" not in told


def test_a_person_has_their_work_and_what_is_recorded_of_them(about):
    told = about("Ana")["markdown"]
    assert all(part in told for part in ("About ana@example.com", "storefront", "Restyle banner"))
    assert not re.search("(?i)bouncer", told)


def test_an_ambiguous_name_offers_choices_that_can_be_asked_about(about):
    assert re.findall(r"^- (.*)", about("index.ts")["markdown"], re.MULTILINE) == [
        "cart/index.ts",
        "search/index.ts",
    ]
    assert "banner number 1" in (told := about("cart/index.ts")["markdown"])
    assert "banner number 2" not in told


@pytest.mark.parametrize("name", ["Kafka", "bounce", "(*)"])
def test_an_unknown_name_is_said_to_be_so(about, name):
    assert about(name)["signals"] == ["no_record"]


def test_names_are_told_from_words_by_their_form():
    text = "The Plan: ask Stripe about PAY-12, then fix src/pay/retry.py, max_tries and drainBacklog in `api-gateway`."
    assert list(names.names_in(text)) == [
        "Plan",
        "Stripe",
        "PAY-12",
        "retry.py",
        "max_tries",
        "drainBacklog",
        "api-gateway",
    ]


@settings(max_examples=40)
@given(st.text("aA1_./- `", min_size=1, max_size=4))
def test_a_long_run_has_no_name_longer_than_a_name_can_be(unit):
    text = unit * (20_000 // len(unit))
    assert all(len(name) < 400 for name in names.names_in(text))
    assert not names.spelled_in("zebra").search(text)
