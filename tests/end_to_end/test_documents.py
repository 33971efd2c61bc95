"""`brain-sync add` against a real server."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_sync.publish.documents import sections
from tests.support.secrets import TOKEN
from tests.support.servers import WIDGET

RUNBOOK = f"# Ledger\n\nIt lives in Postgres.\n\n## Restore\n\n```sh\n# as root\nrestore {TOKEN}\n```\n"


def test_a_document_is_cut_replaced_and_forgotten(serve, ana):
    server, docs = serve(), ana.checkout() / "docs"
    reader, runbook = server.caller("ben"), docs / "ledger.md"

    def add(*arguments):
        done = ana.run("add", *arguments, "--endpoint", server.url, cwd=docs)
        reader.settle()
        return done.stdout + done.stderr

    docs.mkdir()
    runbook.write_text(RUNBOOK)
    (docs / ".gitignore").write_text("private.md\n")
    (docs / "private.md").write_text("Mine alone.")
    (docs / "scan.txt").write_bytes(b"\x89PNG\x00")
    assert "needs your consent" in add(".")
    assert not reader.sessions(source="document")

    first = add(".", "--yes")
    assert "scan.txt (is binary" in first
    assert "Published 1 document." in first
    [session] = reader.sessions(source="document")
    assert (session["title"], session["repository"]) == ("docs/ledger.md", WIDGET)
    assert reader.texts(session) == [
        "# Ledger\n\nIt lives in Postgres.",
        "## Restore\n\n```sh\n# as root\nrestore [REDACTED:github_token]\n```",
    ]

    runbook.write_text(RUNBOOK, "utf-8-sig", newline="\r\n")
    os.utime(runbook, (1, 1))
    assert "1 document had not changed." in add("ledger.md", "--yes")
    runbook.write_text("# Ledger\n\nIt lives in SQLite.\n")
    add(runbook, "--yes")
    assert [reader.texts(s) for s in reader.sessions(source="document")] == [
        ["# Ledger\n\nIt lives in SQLite."]
    ]

    assert ana.run("forget", "ledger.md", "--yes", cwd=docs).returncode == 0
    assert "Rename the file" in add(runbook, "--yes")
    assert not reader.sessions(source="document")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xff\xd8\xff", "is binary"),
        (b"word " * 300_000, "limit is 1 MiB"),
        (b"\n", "is empty"),
        (None, "not a file"),
    ],
    ids=["binary", "large", "empty", "missing"],
)
def test_an_unfit_file_gets_one_clear_line(ana, content, message):
    if content:
        (ana.checkout() / "notes.md").write_bytes(content)
    done = ana.run("add", "notes.md", "--dry-run", cwd=ana.checkout())
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert message in done.stderr


def test_headings_are_told_from_what_looks_like_them():
    text = "---\n# a comment\nowner: ana\n---\nIntro.\n#hashtag\n"
    text += "\nPlan\n====\nText.\n\n---\n\n~~~\n```\n# no\n~~~\n### End"
    assert [section.partition("\n")[0] for section in sections(text)] == ["---", "Plan", "### End"]


@given(st.lists(st.sampled_from(["# A", "text", "", "```", "~~~", "---", "===", "  ## B"])))
def test_cutting_loses_no_word(lines):
    text = "\n".join(lines)
    assert " ".join(sections(text)).split() == text.split()
