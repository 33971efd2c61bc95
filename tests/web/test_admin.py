"""What admins learn from the audit."""

import pytest
from playwright.sync_api import expect

from brain_server.access.helpfulness import FOLLOWED_WITHIN, Helpfulness, helpfulness
from brain_server.store.audit import AuditRecord
from tests.support.servers import WIDGET
from tests.web.teams import TokenTeam


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with TokenTeam(tmp_path_factory.mktemp("admin")) as server:
        yield server


def test_the_audit_takes_a_first_name_and_any_letter_case(server):
    server.caller("ana").search("Почему École [fails]?")
    server.caller("ben").search("something else")
    admin = server.caller("root").http
    for filters in (
        {"actor": "Ana"},
        {"name": "Search", "actor": "ANA@example.com"},
        {"words": "пОЧЕМУ éCOLE [F"},
    ):
        page = admin.get("/admin/audit", params=filters).text
        assert "Почему École" in page
        assert "something else" not in page


def test_the_audit_tells_hooks_apart_and_lists_the_slowest(visit, team):
    team.caller("ana", Brain_Hook="start").call("resume", project=WIDGET)
    team.caller("ben").call("resume", project=WIDGET)
    team.brain.audit.record(AuditRecord(at=2**41, actor="cy", name="export", outcome="ok", duration_ms=9e6))
    page = visit("root", "/admin/audit?name=resume&by=hook")
    expect(page.locator("tbody tr")).to_contain_text(["Start hook"])
    expect(page.locator("tbody")).not_to_contain_text("ben@")
    page.goto("/admin")
    page.get_by_role("link", name="The slowest requests").click()
    expect(page.locator("tbody tr").first).to_contain_text("export")


def test_admins_see_unanswered_questions_and_no_names(visit, team):
    team.caller("ana").call("remember", project=WIDGET, text="The ferry sails at nine.")
    for person in ("ana", "ben"):
        team.caller(person).call("recall", project="widget", query="Who waters the orchids?")
    team.caller("ana").call("recall", project=WIDGET, query="When does the ferry sail?")
    page = visit("root", "/admin/helping")
    expect(page.locator("#unanswered h3")).to_have_text(["acme/widget"])
    expect(page.locator("#unanswered li")).to_have_text(["Who waters the orchids?2 times"])
    assert "@example.com" not in page.locator("main").inner_text()


def test_a_hint_is_followed_once_by_a_timely_read_of_whoever_got_it():
    def record(number, actor, name, **fields):
        return AuditRecord(
            **{"id": number, "at": number, "actor": actor, "name": name, "outcome": "ok"} | fields
        )

    records = [
        record(1, "ana", "hint", project=WIDGET, hook="prompt", no_record=True),
        record(2, "ana", "hint", project=WIDGET, hook="failure", cited=("s_1", "s_2")),
        record(3, "ana", "hint", project=WIDGET, hook="file", cited=("s_3",)),
        record(4, "ana", "read_session", cited=("s_1",)),
        record(5, "ana", "read_session", cited=("s_2",)),
        record(6, "ben", "read_session", cited=("s_3",)),
        record(7, "ana", "read_session", cited=("s_3",), at=4 + FOLLOWED_WITHIN),
    ]
    assert helpfulness(records, str) == [Helpfulness(WIDGET, hints_asked=3, hints_shown=2, hints_followed=1)]
