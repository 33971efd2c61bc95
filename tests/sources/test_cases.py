"""Small stores with one parsing hazard each."""

import json

import pytest

from brain_sync.sources.base import Damage
from tests.sources.stores import CASES, lay_out, read_all

ALL = sorted(path.parent for path in CASES.glob("*/expect.json"))


@pytest.mark.parametrize("folder", ["widget", "my wídget #2 (v1.0)"])
@pytest.mark.parametrize("case", ALL, ids=lambda case: case.name)
def test_a_hazardous_store_reads_as_expected(case, folder, home, tmp_path):
    repo = tmp_path / folder
    repo.mkdir()
    lay_out(case, home, repo)
    expect = json.loads((case / "expect.json").read_bytes())

    sessions = list(read_all().values())

    said = [pair for session in sessions for pair in session.said]
    subagents = [session.chat for session in sessions if session.chat.is_subagent]
    assert (len(sessions) - len(subagents), len(subagents)) == (expect["sessions"], expect["subagents"])
    assert {chat.parent_uuid for chat in subagents} <= {session.chat.uuid for session in sessions}
    if "#" not in folder:  # a case puts the path into URIs as it is
        assert {session.chat.cwd for session in sessions} == {str(repo)}
    for wanted in expect["find"]:
        assert any(role == wanted["role"] and wanted["text"] in text for role, text in said), wanted
    for word in expect.get("never_as_user", ()):
        assert not any(role == "user" and word in text for role, text in said), word
    for word in expect.get("absent", ()):
        assert not any(word in text for _, text in said), word
    for word in expect.get("once", ()):
        assert max(sum(word in text for _, text in session.said) for session in sessions) == 1, word


def test_an_empty_home_has_no_sessions_and_no_damage(home):
    damage = Damage()
    assert read_all(damage) == {}
    assert not damage
