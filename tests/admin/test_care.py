import json

import pytest

from brain_server.search.embedded.folders import live_generation
from brain_server.store import Store
from brain_server.store.audit import AuditRecord
from brain_sync.format import times
from tests.admin.sites import ANA, BEN, MARCH, files_holding

FIRST = "(SELECT min(id) FROM sessions)"
FAULTS = {
    "UPDATE bodies SET data = (SELECT data FROM bodies WHERE id = 2) WHERE id = 1": "does not match its hash",
    "UPDATE bodies SET data = digest WHERE id = 1": "It belongs to session s_",
    "DELETE FROM bodies WHERE id = 1": "(seq 0) refers to a body that is missing",
    f"DELETE FROM entries WHERE seq = 1 AND session_id = {FIRST}": "should have 2 entries, but has 1",
    "UPDATE entries SET seq = 7 WHERE seq = 1": "gap in its seq",
    "UPDATE entries SET key = 1": "an entry twice",
    "UPDATE entries SET role = 'narrator'": "unknown role",
    f"DELETE FROM sessions WHERE id = {FIRST}": "rows of a session that is missing",
    "UPDATE tombstones SET uuid = 'one'": "was forgotten, but is still stored",
    "DELETE FROM changes WHERE position = 1": "change log",
    "UPDATE records SET content = '{' WHERE kind = 'checkpoint'": "cannot be read",
    "UPDATE records SET erased = true": "was erased, but is still stored",
    "DELETE FROM records WHERE content LIKE '%10 jobs%'": "supersedes a record that is missing",
    "DROP TABLE publishers": "publishers is missing",
}


def test_verify_names_each_kind_of_fault(site):
    site.fill()
    assert "No faults" in site.run("verify")
    tables = ("bodies", "entries", "sessions", "tombstones", "changes", "records")
    for table in tables:
        site.sql(f"CREATE TABLE saved_{table} AS SELECT * FROM {table}")
    for statement, fault in FAULTS.items():
        site.sql(statement)
        assert fault in site.refusal("verify"), statement
        for table in (table for table in tables if table in statement):
            site.sql(f"DELETE FROM {table}")
            site.sql(f"INSERT INTO {table} SELECT * FROM saved_{table}")


@pytest.mark.parametrize("name", ["brain.sqlite", "audit.sqlite"])
@pytest.mark.parametrize("offset", [0, 3 * 4096])
def test_verify_finds_a_damaged_file(sites, name, offset):
    site = sites().fill()
    with (site.data / name).open("rb+") as file:
        file.seek(offset)
        file.write(b"\xa5" * 4096)
    said = site.refusal("verify")
    assert name in said or "integrity check" in said


def test_commands_say_that_there_is_no_brain_and_make_none(site, tmp_path):
    for command in (["backup", "file"], ["export", "vault"], ["verify"], ["reindex"], ["scrub"], ["audit"]):
        assert "There is no Brain" in site.refusal(*command, stdin="a long enough secret")
    assert "no file" in site.refusal("restore", "file")
    assert "manifest.json" in site.refusal("import", "vault")
    assert not Store.exists(site.settings)
    assert [path.name for path in tmp_path.rglob("*")] == [site.folder.name]


def test_an_emptied_database_file_is_not_taken_for_a_new_brain(sites):
    site = sites().fill()
    (site.data / "brain.sqlite").write_bytes(b"")
    for command in (["verify"], ["backup", "file"]):
        assert "the file is empty" in site.refusal(*command)


def test_reindex_works_beside_a_server_and_without_one(server, ana):
    ana.chat("Where does the heron nest?", "By the weir.")
    ana.publish(server)
    first = live_generation(server.data / "index")
    assert server.command("reindex").returncode == 0
    second = live_generation(server.data / "index")
    assert second != first
    assert len(server.caller("ana").search("heron")) == 1

    server.stop()
    (server.data / "index" / "live.json").write_text("damaged")
    assert server.command("reindex").returncode == 0
    third = live_generation(server.data / "index")
    assert len(server.start().caller("ana").search("heron")) == 1
    assert live_generation(server.data / "index") == third != second


def test_audit_filters_and_prints_json(site):
    with site.store() as store:
        store.audit.add(
            [
                AuditRecord(at=MARCH, actor=ANA, name="search", outcome="ok", query="one\n\x1b[2Jtwo"),
                AuditRecord(at=MARCH + times.DAY, actor=BEN, name="forget", outcome="refused"),
                AuditRecord(at=MARCH + 2 * times.DAY, actor=ANA, name="forget", outcome="ok"),
            ]
        )

    def days(*options):
        return [int(record["at"][8:10]) for record in json.loads(site.run("audit", "--json", *options))]

    assert days() == [6, 5, 4]
    assert days("--actor", "ANA@example.com") == [6, 4]
    assert days("--name", "forget", "--outcome", "Refused") == [5]
    assert days("--since", "2026-03-05", "--until", "2026-03-05") == [5]
    assert days("--limit", "1") == [6]
    assert days("--actor", "nobody") == []
    listed = site.run("audit")
    assert (len(listed.splitlines()), "\x1b" in listed) == (3, False)
    assert "--since must be" in site.refusal("audit", "--since", "yesterday")
    assert "--outcome must be" in site.refusal("audit", "--outcome", "fine")


def test_retention_expires_old_sessions_for_good(server, ana, tmp_path):
    recently = times.iso(times.now() - times.DAY)
    old = ana.chat("About the marmoset", "It is old news.", at="2020-01-01T00:00:00Z")
    ana.chat("Look for the marmoset", "Found.", session=old, agent="a1", at="2020-01-01T00:00:05Z")
    new = ana.chat("About the heron", "It is fresh.", at=recently)
    ana.publish(server)
    assert server.command("export", tmp_path / "vault").returncode == 0

    root = server.restart(retention_days=30).caller("root")
    assert [session["uuid"] for session in root.sessions()] == [new]
    root.settle(erasures=True)
    assert not files_holding(server.data, "marmoset")
    assert (
        root.call("admin_requests", name="expire")["requests"][0]["detail"] == "2 sessions older than 30 days"
    )
    ana.chat("Never published before", "And already too old.", at="2020-02-01T00:00:00Z")
    ana.publish(server)

    root = server.restart(retention_days=None).caller("root")
    ana.publish(server, "--republish")
    assert "Kept out 2" in server.command("import", tmp_path / "vault").stdout
    assert [session["uuid"] for session in root.sessions()] == [new]
