"""`ask` and `distill`, between a real Brain and a scripted chat model."""

import json
import uuid

import pytest

from brain_sync.chat.answers import with_true_citations
from tests.support.chat import SILENCE, ScriptedModel

RULING = "we are still prerelease, so only ever do patch bumps"
LESSON = {"quote": "only ever do  patch bumps", "kind": "rule", "text": "Use patch bumps until 1.0."}
OTHER_LESSON = {"quote": "we are still prerelease", "kind": "fact", "text": "The project is prerelease."}
INVENTED = {"quote": "I made it a minor bump.", "kind": "rule", "text": "Use minor bumps."}


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as model:
        monkeypatch.setenv("BRAIN_CHAT_URL", model.url)
        yield model


@pytest.fixture
def session(brain, me, cli, monkeypatch):
    """One in which Ana overruled her agent, in a repository of its own that the test stands in."""
    project = f"github.com/acme/{uuid.uuid4().hex[:8]}"
    monkeypatch.chdir(checkout := me.checkout("project", f"https://{project}"))
    monkeypatch.setenv("BRAIN_MCP_URL", brain.url)
    me.chat("Write a changeset", "I made it a minor bump.", RULING, "It is a patch now.", cwd=checkout)
    assert cli("--repository", project, "--yes").code == 0
    reader = brain.caller("ben")
    reader.settle()
    return reader.sessions(repository=project)[0]


def lessons(brain, session):
    records = brain.caller("ben").call("history", project=session["repository"])["records"]
    return [(record["text"], record["sessionId"]) for record in records]


def is_unread(brain, session):
    return RULING in brain.caller("ben").call("distill", project=session["repository"])["markdown"]


def test_an_answer_keeps_only_the_citations_that_its_evidence_has(cli, session, model, monkeypatch):
    monkeypatch.setenv("BRAIN_CHAT_MODEL", "small")
    monkeypatch.setenv("BRAIN_CHAT_KEY", "sesame")
    cited = session["sessionId"]
    model.replies = [f"<think>Hm.</think>Patch bumps [{cited}]. Never major ones [s_0123456789abcdef].\x07"]
    shown = cli("ask", "do we do patch bumps or minor bumps?").out
    assert f"\nPatch bumps [{cited}]. Never major ones.\ufffd\n" in shown
    assert f"[{cited}] {session['url']}" in shown
    assert "Dropped 1 citation" in shown
    [request] = model.requests
    assert (request["path"], request["model"], request["key"]) == (
        "/v1/chat/completions",
        "small",
        "Bearer sesame",
    )
    assert RULING in request["messages"][1]["content"]

    assert "Nothing on record" in json.loads(cli("ask", "zeppelin mooring", "--json").out)["answer"]
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("Yes [s_bad, s_a1].", "Yes [s_a1]."),
        ("Yes (s_a1 seq 4; r_bad).", "Yes (s_a1 seq 4)."),
        ("Yes [s_a1 seq 99] [r_b2].", "Yes [s_a1] [r_b2]."),
        ("Yes [1][2], in `rows [3]` and rows[4].", "Yes, in `rows [3]` and rows[4]."),
        ("Yes [s_bad](http://127.0.0.1/sessions/s_bad).", "Yes."),
        (
            "See http://127.0.0.1/other and http://127.0.0.1/sessions/s_a1.",
            "See and http://127.0.0.1/sessions/s_a1.",
        ),
    ],
)
def test_a_citation_is_dropped_in_whatever_form_it_comes(written, kept):
    evidence = "## Session ([s_a1](http://127.0.0.1/sessions/s_a1))\n- User (seq 4): “…”\n- Fact (r_b2): “…”"
    assert with_true_citations(written, evidence).answer == kept


def test_only_the_lessons_that_a_person_accepts_are_stored(brain, cli, session, model):
    model.replies = [{"lessons": [LESSON, INVENTED, OTHER_LESSON]}]
    done = cli("distill", answers=["maybe", "y", "n"])
    assert done.code == 0, done.err
    assert "Dropped 1 proposal" in done.out
    assert "Stored 1 lesson, and marked 1 page as read." in done.out
    assert lessons(brain, session) == [(LESSON["text"], session["sessionId"])]
    assert model.requests[0]["response_format"]["type"] == "json_schema"
    assert "until 1.0" in cli("manual").out
    assert "is left to distil" in cli("distill").out


@pytest.mark.parametrize(
    ("proposed", "options", "answers"),
    [
        (LESSON, (), ["q"]),
        (LESSON, ("--yes",), None),
        (LESSON, ("--keep-unread",), ["n"]),
        (INVENTED, (), []),
    ],
    ids=["quit", "nobody there", "kept", "misread"],
)
def test_a_page_that_is_not_finished_stays_unread(brain, cli, session, model, proposed, options, answers):
    model.replies = [{"lessons": [proposed]}]
    assert "Stored 0 lessons" in cli("distill", *options, answers=answers).out
    assert (lessons(brain, session), is_unread(brain, session)) == ([], True)


def test_a_bad_reply_or_a_timeout_is_said_plainly_and_stores_nothing(brain, cli, session, model):
    for reply, reason in [
        ("Here are some lessons!", "not the JSON that was asked for"),
        ({"lessons": [LESSON, {"text": "Half of one"}]}, "not the JSON that was asked for"),
        ("", "was empty"),
        ((200, "<html>"), "did not answer as a chat model does"),
        ((404, '{"error": "model not found"}'), "answered 404"),
        (SILENCE, "did not answer within 0.5 s"),
    ]:
        model.replies = [reply]
        done = cli("distill", "--timeout", "0.5s" if reply is SILENCE else "1m", answers=["y"])
        assert (done.code, reason in done.err) == (1, True), done.err
    assert (lessons(brain, session), is_unread(brain, session)) == ([], True)


@pytest.mark.parametrize("command", [("ask", "why?"), ("distill",)])
@pytest.mark.parametrize(
    ("url", "key", "answers", "reason"),
    [
        ("", "", None, "No chat model is set"),
        ("localhost:11434", "", None, "must be a URL"),
        ("https://models.invalid/v1", "", None, "needs your consent"),
        ("https://models.invalid/v1", "", ["n"], "Nothing was sent"),
        ("http://models.invalid/v1", "sesame", ["y"], "only over HTTPS"),
    ],
)
def test_nothing_is_asked_without_a_model_that_was_agreed_to(
    cli, monkeypatch, command, url, key, answers, reason
):
    """No Brain is set, so to get any further would give another error."""
    monkeypatch.setenv("BRAIN_CHAT_URL", url)
    monkeypatch.setenv("BRAIN_CHAT_KEY", key)
    done = cli(*command, answers=answers)
    assert (done.code, reason in done.err) == (1, True)
