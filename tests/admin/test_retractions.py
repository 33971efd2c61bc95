"""What was taken back from a session that lives on stays out of restores and imports. So do its lessons."""

import pytest

from brain_server.store.quotations import Quotation
from brain_server.store.records import Records
from brain_server.store.rights import Rights
from brain_server.store.sessions import Filters
from brain_sync.format import times
from brain_sync.format.bodies import Body
from brain_sync.format.edits import Edit
from brain_sync.format.errors import InvalidError
from brain_sync.format.protocol import Closing
from brain_sync.format.sessions import Role
from tests.admin.sites import ANA, BEN, MARCH, files_holding, tree
from tests.support.servers import WIDGET

PAYROLL = "github.com/acme/payroll"
RULING = "We only do patch releases of quince-4417"


def close(site, uuid, source="claude", **how):
    with site.store() as store:
        store.merging.close(ANA, [Closing(source, uuid, **how)])


def teach(site, quote=RULING):
    with site.store() as store:
        session = store.sessions.find("talk").public_id
    quotation = Quotation(session=session, seq=0, text=quote, role=Role.USER, person=ANA, at=MARCH)
    return site.remember("Bump only the patch", "rule", BEN, quotation=quotation)


def expire(site):
    with site.store() as store:
        store.forgetting.expire(times.now())


def copies_of(site):
    site.run("backup", site.folder / "backup")
    site.run("export", site.folder / "vault")


RETRACTIONS = {
    "forgotten": lambda site: site.forget("talk"),
    "expired": expire,
    "scrubbed": lambda site: site.run("scrub", stdin="quince-4417"),
    "republished": lambda site: site.publish("talk", "Another start", "Yes.", replace=True),
    "corrected": lambda site: site.publish("talk", "We only do [REDACTED:name]", "Yes.", version="later"),
    "withdrawn": lambda site: close(site, "talk", withdraw=True),
}


@pytest.mark.parametrize("how", RETRACTIONS)
def test_a_lesson_goes_with_its_words_and_no_copy_brings_either_back(site, how):
    site.publish("talk", RULING, "Yes.", title="Releases")
    teach(site)
    copies_of(site)
    RETRACTIONS[how](site)
    sessions = site.contents()["sessions"]

    for command in (
        ["verify"],
        ["import", site.folder / "vault"],
        ["restore", site.folder / "backup"],
        ["verify"],
    ):
        site.run(*command)
        contents = site.contents()
        assert [record["erased"] for record in contents["records"]] == [True]
        assert contents["sessions"] == sessions
    assert not [body for body in site.bodies() if "quince" in body]
    site.run("export", site.folder / "vault")
    site.run("backup", site.folder / "backup")
    assert not files_holding(site.folder / "vault", "quince")
    assert not files_holding(site.data, "quince")
    assert b"quince" not in (site.folder / "backup").read_bytes()


def test_a_lesson_follows_its_words_through_a_republish_and_a_restore(site):
    site.given["allowed_repositories"] = "github.com/acme/*"
    site.publish("talk", RULING, "Yes.")
    teach(site)
    copies_of(site)
    site.publish("talk", "Hello", f"You said: {RULING}", RULING, replace=True, other_repositories=(PAYROLL,))
    for command in (["verify"], ["import", site.folder / "vault"], ["restore", site.folder / "backup"]):
        site.run(*command)
        (lesson,) = site.contents()["records"]
        assert (lesson["content"].quotation.seq, lesson["other_repositories"]) == (2, (PAYROLL,))


def test_a_restore_keeps_the_later_version_of_a_document(site):
    def add(text):
        site.publish("runbook.md", text, source="document", title="Runbook", version=text, replace=True)

    add("The password is medlar")
    site.publish("untouched", "Hello")
    copies_of(site)
    add("Ask for the password")
    assert "Did not roll back 1 session" in site.run("restore", site.folder / "backup")
    assert sorted(site.bodies()) == ["Ask for the password", "Hello"]


def test_a_restore_says_so_when_the_later_version_is_damaged(sites):
    site = sites()
    site.publish("talk", "First")
    copies_of(site)
    site.publish("talk", "Second", replace=True)
    site.sql("UPDATE bodies SET data = x'00'")
    assert "replaced sessions could not all be carried over" in site.run("restore", site.folder / "backup")
    site.run("verify")


def test_a_lesson_and_its_correction_are_as_private_as_the_session_even_after_a_restore(site):
    site.publish("talk", RULING, "Yes.")
    lesson = teach(site, "only do\npatch  releases")
    site.remember("Bump only the patch, ever", "rule", supersedes=lesson.public_id)
    copies_of(site)

    def seen_without_payroll():
        with site.store() as store:
            names = store.names.limited_to(Rights(hidden=frozenset({PAYROLL})))
            records = Records(store.database, store.log, names)
            assert records.count() == len(records.all()) == len(records.by_author(BEN, None)) * 2
            return records.count()

    assert seen_without_payroll() == 2
    close(site, "talk", repositories=[PAYROLL])
    assert seen_without_payroll() == 0
    site.run("restore", site.folder / "backup")
    assert seen_without_payroll() == 0
    contents = site.contents()
    assert contents["sessions"][0]["other_repositories"] == (PAYROLL,)
    assert [record["erased"] for record in contents["records"]] == [False, False]


def test_a_lesson_needs_its_words_to_be_there(site):
    site.publish("talk", RULING, "Yes.")
    with pytest.raises(InvalidError, match="does not have the quoted words"):
        teach(site, "We do minor releases")


def test_distilling_only_moves_on_and_a_session_that_grows_is_offered_again(site):
    def unread():
        with site.store() as store:
            sessions = store.sessions.browse(Filters(only_undistilled=True), None)
            return [(session.uuid, session.distilled) for session in sessions]

    def mark(*counts):
        with site.store() as store:
            for count in counts:
                store.distilling.mark({store.sessions.find("talk").id: count})

    site.publish("talk", "One", "Two")
    mark(2, 1, 3)
    assert unread() == []
    site.publish("talk", "One", "Two", "Three")
    assert unread() == [("talk", 2)]
    site.publish("talk", "Anew", "Two", replace=True)
    assert unread() == [("talk", 0)]


@pytest.mark.parametrize("command", ["restore", "import"])
def test_structure_lessons_progress_and_ids_of_writes_reach_another_brain(site, other, command):
    edit = Body("Edit a.py", "make", (Edit("a.py", "1", "2"), Edit("b.py", "", "", "delete")))
    site.publish("talk", RULING, edit.joined(), other_repositories=(WIDGET,), read_at=MARCH)
    teach(site)
    note = site.remember("An erased note", "note")
    with site.store() as store:
        store.distilling.mark({store.sessions.find("talk").id: 1})
        with store.log.write() as write:
            store.records.note_write(write, ANA, "write-1", note)
    site.retract(note, erase=True)
    copies_of(site)
    other.run(command, site.folder / {"restore": "backup", "import": "vault"}[command])

    assert other.contents() == site.contents()
    assert other.contents()["sessions"][0]["entries"][1]["edits"] == edit.edits
    with other.store() as store, store.log.write() as write:
        assert store.records.earlier_write(write, ANA, "write-1").erased
        assert store.records.earlier_write(write, BEN, "write-1") is None
    other.run("export", other.folder / "vault")
    assert tree(other.folder / "vault") == tree(site.folder / "vault")


def test_a_scrub_reaches_an_entry_s_structure(site):
    site.publish(
        "talk", "Go", Body("Edit", "echo plum-orchard", (Edit("a.py", "", "plum-orchard"),)).joined()
    )
    site.run("scrub", stdin="plum-orchard")
    site.publish("again", "Go", Body("Again", "echo plum-orchard").joined())
    mark = "[REDACTED:scrubbed]"
    first, second = (session["entries"][1] for session in site.contents()["sessions"])
    assert (first["command"], first["edits"]) == (f"echo {mark}", (Edit("a.py", "", mark),))
    assert (second["text"], second["command"]) == ("Again", f"echo {mark}")
