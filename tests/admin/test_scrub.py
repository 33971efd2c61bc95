import json
import os
import pty
import subprocess

import pytest

from brain_server.admin.scrub import Secret
from brain_server.search.embedded.folders import live_generation
from brain_server.services.ingester import Ingester
from brain_server.store.audit import AuditRecord
from brain_server.store.bodies import pack
from brain_server.store.scrubbed import MARK
from brain_server.store.searches import RememberedSearch
from brain_sync.format.errors import InvalidError
from brain_sync.format.sessions import body_digest
from tests.admin.sites import ANA, BEN, files_holding
from tests.support.servers import WIDGET, program

SECRET = "plumorchard4417"


def leak_everywhere(site):
    site.publish(
        "labels",
        "Hello",
        title=f"On {SECRET}",
        branch=SECRET,
        tool=f"run_{SECRET}",
        files=[f"a/{SECRET}.txt"],
    )
    site.publish("said", "Clean", f"Use {SECRET}, I said {SECRET}.", f"Use {MARK}, I said {MARK}.")
    site.publish("shared", "Also clean", f"Use {SECRET}, I said {SECRET}.", owner=BEN)
    site.publish("forgotten", "Hidden", f"Awaiting the purge: {SECRET}")
    site.forget("forgotten")
    site.remember(kind="checkpoint", task="Log in", failed=(f"Tried {SECRET}",))
    site.retract(site.remember(f"Withdrawn: {SECRET}"))
    orphan = f"From an upload that was cut off: {SECRET}".encode()
    with site.store() as store:
        store.merging.store_bodies({body_digest(orphan): 1}, lambda _: pack(orphan))
        store.remembered_searches.add(
            RememberedSearch("s_1", f"find {SECRET}", json.dumps({"file": SECRET, "since": None}), 1)
        )
        store.audit.add([AuditRecord(at=1, actor=ANA, name="search", outcome="ok", query=f"find {SECRET}")])


def everything(site):
    tables = [site.sql(f"SELECT * FROM {name}") for name in ("useful_searches", "session_files")]
    return str([site.contents(), site.bodies(), tables, site.run("audit", "--json")])


def test_a_dry_run_shows_where_without_showing_what(site):
    leak_everywhere(site)
    before = site.contents()
    said = site.run("scrub", "--dry-run", stdin=SECRET)
    assert SECRET not in said
    assert ": branch, file path, title, tool name" in said
    assert "3 sessions, 2 records, 1 audit entry, 1 remembered search, 2 texts that no session holds" in said
    assert site.contents() == before


def test_a_scrub_leaves_the_secret_nowhere_and_keeps_it_out(site):
    leak_everywhere(site)
    (site.data / "uploads").mkdir()
    (site.data / "uploads" / "cut-off").write_text(SECRET)
    revisions = site.sql("SELECT revision FROM sessions")

    assert SECRET not in site.run("scrub", stdin=f"{SECRET}\r\n")

    assert not files_holding(site.data, SECRET)
    assert SECRET not in everything(site)
    assert [e["text"] for e in site.contents()["sessions"][1]["entries"]] == [
        "Clean",
        *[f"Use {MARK}, I said {MARK}."] * 2,
    ]
    assert min(site.sql("SELECT revision FROM sessions")) > max(revisions)
    site.run("verify")

    assert (
        site.publish("said", "Clean", f"Use {SECRET}, I said {SECRET}.", "Other", f"More {SECRET}").entries
        == 1
    )
    site.publish("new", f"Again {SECRET}", branch=SECRET, tool=SECRET, files=[SECRET])
    site.remember(f"Again {SECRET}")
    site.run("backup", site.folder / SECRET)
    assert SECRET not in everything(site)
    assert "Found in 0 sessions, 0 records, 0 audit" in site.run("scrub", stdin=SECRET)
    assert len(site.contents()["scrubbed"]) == 1


def test_a_scrub_beside_a_server_clears_its_files_and_its_index(server, ana):
    ana.chat("How do I log in?", f"The phrase is {SECRET}, by the weir.")
    ana.publish(server)
    caller = server.caller("root")
    caller.call("remember", text=f"The phrase is {SECRET}", kind="fact", project=WIDGET)
    assert caller.search(SECRET)
    indexed = live_generation(server.data / "index")

    done = server.command("scrub", stdin=f"{SECRET}\n")

    assert done.returncode == 0, done.stderr
    assert not (server.data / "index" / indexed.name).exists()
    assert (
        subprocess.run(["grep", "-r", SECRET, server.data]).returncode == 1
    )  # reading here would drop its locks
    assert caller.search(SECRET) == []
    assert MARK in caller.search("weir")[0]["hits"][0]["text"]
    assert SECRET not in str([caller.call("history", project=WIDGET), caller.call("admin_requests")])


def test_an_upload_in_flight_is_censored_again(site, monkeypatch):
    site.publish("first", "Hello")
    store_sessions, scrubs = Ingester.store, [SECRET]

    def scrub_just_before(*arguments):
        if scrubs:
            site.run("scrub", stdin=scrubs.pop())
        return store_sessions(*arguments)

    monkeypatch.setattr(Ingester, "store", scrub_just_before)
    assert site.publish("racing", f"Use {SECRET}").entries == 1
    assert SECRET not in everything(site)


def test_a_secret_is_found_as_json_spells_it_and_cut_short_in_a_title(sites):
    site, secret = sites(), 'plum"orchard\\4417-é'
    site.publish("one", json.dumps({"password": secret}), title=f"Log in with {secret[:12]}…")
    site.run("scrub", stdin=secret)
    site.publish("one", "Ignored", json.dumps([secret]), title=f"Log in with {secret[:12]}…")
    assert "orchard" not in everything(site)


def test_a_copy_in_the_data_folder_is_named(sites):
    site = sites()
    site.remember(f"Use {SECRET}")
    site.run("backup", site.data / "nightly.backup")
    assert "nightly.backup" in site.refusal("scrub", stdin=SECRET)
    assert files_holding(site.data, SECRET) == [site.data / "nightly.backup"]


@pytest.mark.parametrize("typed", [b"", b"short\n", b"        \n", b"scrubbed", b"\xff" * 20])
def test_a_string_that_cannot_be_a_secret_is_refused(typed):
    with pytest.raises(InvalidError):
        Secret.of(typed)


@pytest.mark.parametrize("typed", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n"])
def test_a_line_end_is_not_part_of_the_secret(typed):
    assert Secret.of(typed.format(SECRET).encode()).spellings == (SECRET,)


def test_a_terminal_hides_the_secret_and_is_asked_first(sites):
    site = sites()
    site.remember(f"Use {SECRET}")
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    environment = os.environ | {"BRAIN_DATA_DIR": str(site.data)}
    shown = b""
    with subprocess.Popen(
        [program("brain"), "scrub"], env=environment, start_new_session=True, **streams
    ) as process:
        os.close(terminal)
        for prompt, answer in ((b"The secret:", SECRET), (b"[y/N]", "n")):
            while prompt not in shown:
                shown += os.read(keyboard, 1024)
            os.write(keyboard, f"{answer}\n".encode())
    os.close(keyboard)
    assert (process.returncode, SECRET.encode() in shown, b"1 record" in shown) == (1, False, True)
    assert SECRET in everything(site)
