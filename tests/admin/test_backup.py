import json
import os
import sqlite3
import threading
from contextlib import closing

import pytest

from brain_server.admin import backup as backing_up
from brain_server.admin import restore as restoring
from tests.admin.sites import files_holding, tree
from tests.support.servers import WIDGET

SECRET = "plum-orchard-4417"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "brain.backup"


def audited(site):
    return [(record["name"], record["outcome"]) for record in json.loads(site.run("audit", "--json"))]


def reseal(file, statement):
    os.truncate(file, backing_up.check_seal(file))
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute(statement)
    backing_up.seal(file)


def test_a_backup_restores_exactly_on_either_database(site, sites, postgres, file):
    site.fill().run("scrub", stdin=SECRET)
    assert "leaves out" in site.run("backup", file)
    assert file.stat().st_mode & 0o777 == 0o600
    for target in (sites(), sites(database_url=postgres.new_database())):
        target.run("restore", file)
        assert target.contents() == site.contents()
        assert audited(target) == [("restore", "ok"), ("scrub", "ok")]
        assert target.sql("SELECT epoch FROM state") != site.sql("SELECT epoch FROM state")
        target.publish("later", "It still takes sessions")
        target.run("verify")


def test_a_backup_holds_nothing_that_awaits_the_purge(site, file):
    site.fill().run("backup", file)
    assert "A regretted question" in site.bodies()
    assert b"regretted" not in file.read_bytes()


def test_a_backup_beside_writers_is_consistent_and_its_server_can_search_it(server, ana, file):
    ana.chat("Where does the heron nest?", "By the weir.")
    ana.publish(server)
    caller, written, stop = server.caller("ana"), [], threading.Event()

    def write():
        while not stop.wait(0.02):
            written.append(
                caller.call("note_progress", project=WIDGET, text=f"Step {len(written)}")["recordId"]
            )

    writer = threading.Thread(target=write)
    writer.start()
    acknowledged = caller.call("remember", text="Herons nest in March", kind="fact", project=WIDGET)[
        "recordId"
    ]
    done = server.command("backup", file)
    stop.set()
    writer.join()
    assert done.returncode == 0, done.stderr

    refused = server.command("restore", file)
    assert (refused.returncode, "Stop it first" in refused.stderr) == (1, True)
    server.stop()
    assert server.command("restore", file).returncode == 0
    caller = server.start().caller("ana")
    caller.settle()
    assert len(caller.search("heron")) == 1
    assert server.brain.store.records.get(acknowledged)


def test_a_restore_waits_for_servers_that_have_other_folders(sites, postgres, serve, file):
    sites().fill().run("backup", file)
    url = postgres.new_database()
    server = serve(database_url=url)
    server.settings["data_dir"] = server.folder / "elsewhere"
    assert "Stop every server" in server.command("restore", file).stderr
    assert server.caller("ana").sessions() == []


def test_a_backup_replaces_only_a_backup(sites, file):
    site = sites().fill()
    site.run("backup", file)
    site.run("backup", file)
    for target in (site.data / "brain.sqlite", site.folder):
        assert "is not a backup" in site.refusal("backup", target)
    assert "no folder" in site.refusal("backup", site.folder / "missing" / "file")
    site.run("verify")


def test_a_failed_backup_leaves_the_last_one_and_no_draft(site, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    site.fill().run("backup", folder / "nightly")
    before = tree(folder)
    site.sql("DELETE FROM entries WHERE seq = 0")
    assert "no backup was made" in site.refusal("backup", folder / "nightly")
    assert tree(folder) == before
    assert audited(site)[0] == ("backup", "error")


def test_a_bad_backup_is_refused_and_nothing_is_lost(site, file):
    site.fill().run("backup", file)
    site.publish("newer", "Not in the backup")
    good, before = file.read_bytes(), site.contents()
    for content, reason in (
        (b"", "cut short"),
        (good[: len(good) // 2], "cut short"),
        (good.replace(b"10 jobs", b"11 jobs"), "checksum"),
        (good.replace(b"brain-backup 0001", b"brain-backup 0002"), "newer Brain"),
    ):
        file.write_bytes(content)
        assert reason in site.refusal("restore", file)
    for statement, reason in (
        ("UPDATE alembic_version SET version_num = '9999'", "newer Brain"),
        ("DELETE FROM bodies", "body that is missing"),
        ("DROP TABLE tombstones", "tombstones is missing"),
    ):
        file.write_bytes(good)
        reseal(file, statement)
        assert reason in site.refusal("restore", file)
    assert "no file" in site.refusal("restore", file.with_name("missing"))
    assert site.contents() == before
    assert not list(site.data.glob("uploads/*"))


def test_a_restore_that_fails_late_leaves_the_old_brain(site, file, monkeypatch):
    site.fill().run("backup", file)
    site.publish("newer", "Not in the backup")
    before = site.contents()

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(restoring, "copy_store", full)
    monkeypatch.setattr(restoring, "put_in_place", full)
    with pytest.raises(OSError, match="No space"):
        site.run("restore", file)
    assert site.contents() == before


def test_what_was_erased_since_the_backup_stays_erased(site, file):
    site.publish("kept", f"The password is {SECRET}", "Noted")
    site.publish("regretted", "About the marmoset")
    site.publish("its-scout", "More on the marmoset", is_subagent=True, parent_uuid="regretted")
    record = site.remember("A note on the marmoset")
    site.run("backup", file)
    site.forget("regretted")
    site.retract(record, erase=True)
    site.run("scrub", stdin=SECRET)
    site.publish("newer", "Lost with the restore")

    said = site.run("restore", file)

    assert all(words in said for words in ("2 forgotten or expired sessions", "1 erased record", "scrubbed"))
    assert site.uuids() == ["kept"]
    assert sorted(site.bodies()) == ["Noted", "The password is [REDACTED:scrubbed]"]
    assert site.contents()["records"][0]["erased"]
    assert not files_holding(site.data, "marmoset") + files_holding(site.data, SECRET)
    assert site.publish("regretted", "About the marmoset").forgotten == 1
    assert [name for name, _ in audited(site)] == ["restore", "scrub", "backup"]
    site.run("verify")


def test_an_erasure_outlasts_a_restore_from_before_its_record(sites, file):
    site, earlier = sites().fill(), file.with_name("earlier")
    site.run("backup", earlier)
    record = site.remember("A note on the marmoset")
    site.run("backup", file)
    site.retract(record, erase=True)
    site.run("restore", earlier)
    site.run("restore", file)
    assert not files_holding(site.data, "marmoset")


@pytest.mark.parametrize("damage", [lambda raw: b"garbage" * 999, lambda raw: raw[:5000], lambda raw: b""])
def test_a_restore_replaces_a_damaged_brain_and_says_what_was_lost(sites, file, damage):
    site = sites().fill()
    site.run("backup", file)
    before = site.contents()
    for name in ("brain.sqlite", "audit.sqlite"):
        (site.data / name).write_bytes(damage((site.data / name).read_bytes()))
    (site.data / "brain.sqlite-wal").write_bytes(b"stale" * 999)
    said = site.run("restore", file)
    assert "its forgotten sessions, erased records, scrubbed secrets, " in said
    assert "audit records could not all be carried over" in said
    assert site.contents() == before
    site.run("verify")


def test_a_restore_saves_what_it_can_from_a_brain_that_lost_a_table(site, file):
    site.fill().run("backup", file)
    site.forget("one")
    site.sql("DROP TABLE scrubbed")
    assert "its scrubbed secrets could not" in site.run("restore", file)
    assert site.uuids() == ["two"]


def test_a_restore_goes_back_from_a_newer_version(site, file):
    site.fill().run("backup", file)
    site.forget("one")
    site.sql("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Brain" in site.refusal("verify")
    site.run("restore", file)
    assert site.uuids() == ["two"]


def test_a_restore_takes_the_mode_of_its_backup(sites, file):
    sites(mode="personal").fill().run("backup", file)
    assert "BRAIN_MODE=personal" in (target := sites()).run("restore", file)
    assert target.contents()["mode"] == "personal"


def test_a_restore_spares_another_program_s_tables(sites, postgres, file):
    sites().fill().run("backup", file)
    target = sites(database_url=postgres.new_database())
    target.sql("CREATE TABLE sessions AS SELECT 'theirs' AS cookie")
    assert "not Brain's" in target.refusal("restore", file)
    assert target.sql("SELECT * FROM sessions") == [("theirs",)]
