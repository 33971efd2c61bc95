"""Distilling, lessons and the manual, through a real server. Each test has a repository of its own."""

import json
import re
import uuid

import pytest

from brain_sync.format import times
from tests.support.servers import Server, ToolError
from tests.support.sessions import put
from tests.support.waiting import eventually

PAYROLL = "github.com/acme/payroll"
RULING = "We are still prerelease, so only ever do patch bumps"
RULE = "Use patch bumps until 1.0."


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    rights = folder / "rights.json"
    rights.write_text(json.dumps({"restricted": {PAYROLL: ["ana@example.com"]}}))
    with Server(folder, allowed_repositories="github.com/acme/*", rights_file=rights) as server:
        yield server


class Project:
    def __init__(self, server):
        self.server = server
        self.name = f"github.com/acme/{uuid.uuid4().hex}"

    def chat(self, *turns, name=None, **header):
        """Publishes it as Ana's, and returns its id."""
        name = name or str(uuid.uuid4())
        put(self.server.brain.store, name, turns, repository=self.name, **header)
        return self.server.brain.store.sessions.find(name).public_id

    def ruled(self, **header):
        return self.chat(
            "Write a changeset", "I made it a minor bump.", RULING, "It is a patch now.", **header
        )

    def call(self, who, tool, **arguments):
        return self.server.caller(who).call(tool, project=self.name, **arguments)

    def text(self, who, tool, **arguments):
        return self.call(who, tool, **arguments)["markdown"]

    def lesson(self, who, session, text=RULE, quote="only ever do patch bumps", **more):
        arguments = {"kind": "rule", "text": text, "sessionId": session, "quote": quote} | more
        return self.server.caller(who).call("remember", **arguments)


@pytest.fixture
def project(brain):
    return Project(brain)


def prompts_in(page):
    return re.findall(r"- User \(seq \d+\): “(.*)”", page["markdown"])


def test_distill_gives_peoples_words_with_what_they_answer_until_they_are_read(project):
    project.ruled()
    page = project.call("ana", "distill")
    assert prompts_in(page) == ["Write a changeset", RULING]
    assert "I made it a minor bump." in page["markdown"]
    assert prompts_in(project.call("ben", "distill")) == prompts_in(page)
    assert project.call("ana", "distill", done=page["anchor"])["signals"] == ["no_record"]
    assert project.call("ben", "distill")["signals"] == ["no_record"]


def test_distill_deals_every_prompt_once_over_its_pages(project):
    prompts = [
        f"Keep module {number} free of cycles, {'请保持简洁 ' * (number % 30)}as agreed"
        for number in range(90)
    ]
    for start in range(0, 90, 30):
        said = [*prompts[start : start + 30], "/commit", "thanks", "Review the open pull request"]
        project.chat(*(text for prompt in said for text in (prompt, "Done.")))

    def dealt(argument, key):
        page = project.call("ana", "distill", budget=1_500)
        found = prompts_in(page)
        while page["nextCursor"]:
            assert "truncated" not in page["signals"]
            page = project.call("ana", "distill", budget=1_500, **{argument: page[key]})
            found += prompts_in(page)
        return found

    expected = [*prompts[:30], "Review the open pull request", *prompts[30:]]
    assert dealt("cursor", "nextCursor") == expected
    assert dealt("done", "anchor") == expected


def test_what_is_said_while_a_page_is_being_read_is_not_marked_as_read(project):
    project.chat("Name tests for their promise", "Noted.", name=(growing := str(uuid.uuid4())))
    project.ruled()
    page = project.call("ana", "distill")
    project.chat("Name tests for their promise", "Noted.", "Never mock the database", "Noted.", name=growing)
    project.chat("Squash before merging", "Noted.", at=1_000)
    left = prompts_in(project.call("ben", "distill", done=page["anchor"]))
    assert {"Never mock the database", "Squash before merging"} <= set(left)
    assert RULING not in left


def test_an_anchor_of_another_project_marks_nothing(brain, project):
    project.ruled()
    other = Project(brain)
    other.ruled()
    with pytest.raises(ToolError, match="not one that `distill` gave for this project"):
        project.call("ana", "distill", done=other.call("ana", "distill")["anchor"])
    assert RULING in project.text("ana", "distill")


def test_a_lesson_keeps_the_sessions_own_words_and_says_who_said_them(project):
    session = project.ruled()
    receipt = project.lesson("ben", session, quote="we are STILL\n prerelease")
    [record] = project.call("ben", "history")["records"]
    assert receipt["project"] == project.name
    assert (record["quote"], record["saidBy"]) == ("We are still prerelease", "ana@example.com")
    assert (record["sessionId"], record["author"]) == (session, "ben@example.com")
    assert RULE in project.text("ana", "distill")


@pytest.mark.parametrize(
    ("quote", "message"),
    [
        ("always do major bumps", "does not have"),
        ("do", "too short"),
        ("x" * 1_001, "over 1,000"),
        ("", "both"),
    ],
)
def test_a_lesson_without_true_words_is_refused(project, quote, message):
    with pytest.raises(ToolError, match=message):
        project.lesson("ben", project.ruled(), quote=quote)
    assert project.call("ben", "history")["records"] == []


def test_a_lesson_goes_with_its_session(project):
    session = project.ruled()
    project.lesson("ben", session)
    assert RULE in project.text("ben", "manual")
    project.server.caller("ana").call("forget", sessionId=session)
    assert project.call("ben", "manual")["signals"] == ["no_record"]
    assert project.call("ben", "history")["records"] == []


def test_the_same_lesson_from_another_session_corroborates_it(project):
    first = project.ruled()
    second = project.ruled(at=times.now() - times.DAY)
    outcomes = [project.lesson("ben", session)["outcome"] for session in (first, first, second)]
    assert outcomes == ["stored", "duplicate", "corroborated"]
    assert project.text("ana", "manual").count(RULE) == 1


def test_the_manual_says_how_much_is_not_distilled_and_shows_likely_rulings(project):
    project.chat("Fix the build. From now on, always run the linter before you commit.", "Fixed.")
    manual = project.text("ben", "manual")
    assert "“From now on, always run the linter before you commit.”" in manual
    assert "Not yet distilled: 1 of 1 session" in manual
    project.call("ben", "distill", done=project.call("ben", "distill")["anchor"])
    assert "distilled" not in project.text("ben", "manual")


def test_the_manual_for_a_file_names_nobody_and_keeps_to_its_repository(project):
    project.lesson("ben", project.ruled())
    project.call("ana", "remember", kind="decision", text="Fixtures live in /Users/ana/data, for speed.")
    project.server.caller("ana").call("remember", kind="rule", text="The whole team signs commits.")
    project.call("ana", "checkpoint", task="Rename the heron module")
    shared = project.text("ana", "manual", shareable=True)
    assert RULE in shared
    assert "Fixtures live in ~/data" in shared
    assert not [word for word in ("ana", "ben", "example.com", "signs commits", "heron") if word in shared]
    record = project.server.caller("ana").call("history", kind="rule", limit=1)["records"][0]
    project.server.caller("ana").call("forget", recordId=record["recordId"])


def test_a_correction_takes_the_project_of_what_it_corrects(brain, project):
    ana = brain.caller("ana")
    old = ana.call("remember", project=PAYROLL, text="The marten bonus is 5 percent.")["recordId"]
    with pytest.raises(ToolError, match=f"belongs to {PAYROLL}"):
        project.call("ana", "remember", text="The marten bonus is 7 percent.", supersedes=old)
    assert ana.call("remember", text="The marten bonus is 7 percent.", supersedes=old)["project"] == PAYROLL
    assert "marten" not in json.dumps(brain.caller("ben").call("history"))


def test_the_audit_has_the_repository_whose_records_a_receipt_shows(brain, project):
    project.call("ana", "remember", text="The heron limit is 5 MB.")
    assert project.call("ben", "remember", text="The heron limit is 9 MB.")["closeRecords"]

    def is_audited():
        requests = brain.caller("root").call("admin_requests", actor="ben@example.com", name="remember")[
            "requests"
        ]
        return any(project.name in request["repositories"] for request in requests)

    eventually(is_audited)


def test_an_erased_write_does_not_return_when_it_is_sent_again(project):
    def send():
        return project.call(
            "ana", "note_progress", text="The ibis note", _meta={"brain/writeId": project.name}
        )

    project.server.caller("ana").call("forget", recordId=send()["recordId"], erase=True)
    assert send()["outcome"] == "duplicate"
    assert project.call("ana", "history")["records"] == []


def test_distilling_is_offered_as_a_prompt_to_those_who_may_write(brain):
    ana = brain.caller("ana")
    assert [prompt["name"] for prompt in ana.rpc("prompts/list", {})["prompts"]] == ["distill"]
    assert brain.caller("viewer").rpc("prompts/list", {})["prompts"] == []
    [message] = ana.rpc("prompts/get", {"name": "distill", "arguments": {"project": "widget"}})["messages"]
    assert "widget" in message["content"]["text"]
    with pytest.raises(ToolError, match="only prompt"):
        ana.rpc("prompts/get", {"name": "other"})
