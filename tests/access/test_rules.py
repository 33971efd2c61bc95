"""The rights file, and the lists of repositories on tokens and grants."""

import json
import random
from pathlib import Path

import pytest
from starlette.datastructures import Headers

from brain_server.access.identity import Identities
from brain_server.access.rules import RightsFile, parse_rules
from brain_server.access.tokens import sha256
from brain_server.settings import load_settings
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.repositories import Scope

SITE, PAYROLL, AUDITS = "github.com/acme/site", "github.com/acme/payroll", "gitlab.com/sec/red/audits"
EVERYTHING = {SITE, PAYROLL, AUDITS, ""}
CAPABILITY = "example.com/cap/brain"


def rules(written, **settings):
    return parse_rules(load_settings(_env_file=None, **settings), json.dumps(written).encode())


def seen_by(caller):
    return set(filter(caller.rights.allows, EVERYTHING))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({}, EVERYTHING),
        ({"restricted": {PAYROLL: ["bob"]}}, EVERYTHING - {PAYROLL}),
        ({"restricted": {"git@GitHub.com:Acme/Payroll.git": []}}, EVERYTHING - {PAYROLL}),
        ({"restricted": {PAYROLL: [" Ana "]}}, EVERYTHING),
        ({"restricted": {"gitlab.com/sec/*": ["bob"]}}, EVERYTHING - {AUDITS}),
        ({"restricted": {"github.com/acme/pay": ["bob"], "gitlab.com/se/*": ["bob"]}}, EVERYTHING),
        ({"restricted": {"github.com/acme/*": ["ana"], PAYROLL: ["bob"]}}, EVERYTHING - {PAYROLL}),
        ({"restricted": {"github.com/acme/*": ["bob"], PAYROLL: ["ana"]}}, {AUDITS, ""}),
        ({"restricted": {PAYROLL: ["bob"], f"https://{PAYROLL}": ["ana"]}}, EVERYTHING - {PAYROLL}),
        ({"confined": {"ANA": ["github.com/acme/*"]}}, {SITE, PAYROLL}),
        ({"confined": {"ana": []}}, set()),
        ({"confined": {"ana": [SITE, PAYROLL]}, "restricted": {PAYROLL: ["bob"]}}, {SITE}),
    ],
)
def test_the_narrower_rule_wins(written, expected):
    assert seen_by(rules(written).caller("ana", "", "append")) == expected


def test_an_admin_sees_what_is_restricted_and_is_no_admin_when_confined():
    written = rules({"restricted": {PAYROLL: []}})
    assert seen_by(written.caller("root", "", "admin")) == EVERYTHING
    confined = written.caller("root", "", "admin", [[PAYROLL]])
    assert (seen_by(confined), confined.level) == ({PAYROLL}, "append")


@pytest.mark.parametrize("old", ["github.com/old/wages", "github.com/old/*"])
def test_rules_follow_renames(old):
    renames = {"repository_aliases": f"github.com/old/wages={PAYROLL}", "person_aliases": "bob=rob,kim=kym"}
    written = rules({"restricted": {old: ["bob", "kim"]}, "confined": {"kim": [old]}}, **renames)
    assert PAYROLL not in seen_by(written.caller("ana", "", "read"))
    assert seen_by(written.caller("rob", "", "read")) == EVERYTHING
    assert seen_by(written.caller("kym", "", "read")) == {PAYROLL}


def test_rights_agree_with_the_rules_read_one_by_one():
    chance, people = random.Random(13), ["ana", "bob", "kim"]
    names = [f"h.io/{a}/{b}" for a in ("a", "ab", "a/b") for b in ("b", "c")]
    patterns = [*names, "h.io/a/*", "h.io/ab/*", "h.io/a/b/*"]
    for _ in range(300):
        restricted = {p: chance.sample(people, chance.randrange(4)) for p in chance.sample(patterns, 3)}
        confined = {chance.choice(people): chance.sample(patterns, chance.randrange(4))}
        parsed = rules({"restricted": restricted, "confined": confined})
        for person in people:
            rights = parsed.caller(person, "", "read").rights
            told = parsed.readers_known_to(rights)
            for name in names:
                is_named = all(person in named for p, named in restricted.items() if name in Scope((p,)))
                expected = is_named and name in Scope(tuple(confined.get(person, ["*"])))
                assert rights.allows(name) == expected
                longest = max(
                    (p for p in told if name in Scope((p,))), key=lambda p: len(p.rstrip("*")), default=""
                )
                assert told.get(longest) == parsed.readers(name) if expected else name not in told


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{\n"restricted": {,}}', "line 2 column 16"),
        ("", "line 1"),
        ("[]", "Expected `object`"),
        ('{"restriced": {}}', "unknown field `restriced`"),
        ('{"restricted": {}, "restricted": {}}', "'restricted' is written twice"),
        ('{"restricted": {"payroll": ["bob"]}}', "in restricted, at 'payroll': .* not a repository"),
        ('{"restricted": {"github.com/acme/pay*": []}}', "only as its whole last part"),
        ('{"restricted": {"github.com/acme/a": "bob"}}', "at 'github.com/acme/a': Expected `array`"),
        ('{"confined": {"*@vendor.example": []}}', "in confined, .* not a login"),
        pytest.param("[" * 100_000, "recursion", id="nested"),
    ],
)
def test_a_wrong_file_stops_the_start_and_names_the_place(tmp_path, text, place):
    (tmp_path / "rights.json").write_text(text)
    with pytest.raises(InvalidError, match=f"BRAIN_RIGHTS_FILE .*{place}"):
        RightsFile(load_settings(_env_file=None, rights_file=tmp_path / "rights.json"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_goes_wrong_keeps_the_last_good_rules(tmp_path, monkeypatch, caplog, encoding):
    monkeypatch.setattr("brain_server.reloading._REREAD_SECONDS", 0)
    path = tmp_path / "rights.json"
    path.write_text(json.dumps({"restricted": {PAYROLL: ["bob"]}}, indent=1), encoding, newline="\r\n")
    file = RightsFile(load_settings(_env_file=None, rights_file=path))
    for damage in (lambda: path.write_text("{"), path.unlink):
        damage()
        assert file.rules.readers(PAYROLL) == ["bob"]
        assert "last good content" in file.problem
    assert len(caplog.records) == 2
    path.write_text("{}")
    assert (file.rules.readers(PAYROLL), file.problem) == (None, "")


def test_the_example_policy_loads():
    example = Path(__file__).parents[2] / "policies" / "rights.json"
    written = RightsFile(load_settings(_env_file=None, rights_file=example)).rules
    assert seen_by(written.caller("kim@vendor.example", "", "append")) == {SITE}


def holder(**fields):
    token = {"tokenSha256": sha256("t"), "principal": "kim", "access": "read"} | fields
    settings = load_settings(_env_file=None, auth_mode="token", tokens_json=json.dumps([token]))
    return Identities(settings).caller(Headers({"authorization": "Bearer t"}))


def test_a_token_confines():
    assert seen_by(holder(repositories=[f"https://{SITE}.git"])) == {SITE}
    assert seen_by(holder(repositories=[])) == set()
    plain = holder(repositories=None, name=None)
    assert (seen_by(plain), plain.name) == (EVERYTHING, "kim")
    with pytest.raises(InvalidError, match=r"'site' is not a repository.*\$\[0\]"):
        holder(repositories=["site"])


def granted(*grants):
    headers = {"tailscale-user-login": "kim", "tailscale-app-capabilities": json.dumps({CAPABILITY: grants})}
    return Identities(load_settings(_env_file=None, tailscale_app_capability=CAPABILITY)).caller(
        Headers(headers)
    )


def test_a_grant_confines_whatever_other_grants_give():
    assert seen_by(granted({"access": ["append"]}, {"repositories": ["github.com/acme/*"]})) == {
        SITE,
        PAYROLL,
    }
    assert seen_by(granted({"repositories": [SITE, AUDITS]}, {"repositories": SITE})) == {SITE}
    with pytest.raises(RefusedError, match="grant is wrong"):
        granted({"repositories": ["site"]})
