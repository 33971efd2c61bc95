"""`brain-sync add`, in real checkouts and against a real server."""

import os
import shutil
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brain_sync.publish.document_texts import sections
from brain_sync.sources import claude
from tests.support.secrets import TOKEN

RUNBOOK = f"# Ledger\n\nIt lives in Postgres.\n\n## Restore\n\n```sh\n# as root\nrestore {TOKEN}\n```\n"


class Project:
    """A checkout of a repository that no other test uses."""

    def __init__(self, laptop, reader, cli):
        self.name = f"github.com/acme/{uuid.uuid4().hex[:8]}"
        self.root = laptop.checkout("project", f"https://{self.name}")
        self._laptop = laptop
        self._reader = reader
        self._cli = cli

    def git(self, *arguments, at=None):
        return self._laptop.git(self.root, *arguments, at=at)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def commit(self, name, text, at=None):
        self.write(name, text)
        self.git("add", "-A")
        self.git("commit", "-m", "Change", at=at)

    def worktree(self, start="HEAD"):
        tree = self._laptop.home / "tree"
        self.git("worktree", "add", "--detach", tree, start)
        return tree

    def clone(self, *options):
        clone = self._laptop.home / "clone"
        self.git("clone", *options, self.root.as_uri(), clone)
        self._laptop.git(clone, "remote", "set-url", "origin", f"https://{self.name}")
        return clone

    def add(self, *arguments):
        done = self._cli("add", *arguments, "--yes")
        assert done.code == 0, done.err
        return done.out

    def published(self, repository=None):
        """Each document's text, by its title."""
        documents = self._reader.sessions(source="document", repository=repository or self.name)
        return {document["title"]: "|".join(self._reader.texts(document)) for document in documents}


@pytest.fixture
def project(brain, me, cli, monkeypatch):
    project = Project(me, brain.caller("ben"), cli)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("BRAIN_MCP_URL", brain.url)
    return project


def test_a_document_is_cut_replaced_and_forgotten(project, cli, home):
    runbook = project.write("docs/ledger.md", RUNBOOK)
    project.write("docs/.gitignore", "private.md\n")
    project.write("docs/private.md", "Mine alone.")
    project.write("docs/scan.txt", "\x00")
    assert "needs your consent" in cli("add", "docs").err
    assert not project.published()

    assert "scan.txt (is binary" in project.add("docs")
    restore = "## Restore\n\n```sh\n# as root\nrestore [REDACTED:github_token]\n```"
    assert project.published() == {"docs/ledger.md": f"# Ledger\n\nIt lives in Postgres.|{restore}"}

    runbook.write_text(RUNBOOK, "utf-8-sig", newline="\r\n")
    assert "1 document had not changed." in project.add(runbook)
    runbook.write_text("It lives in SQLite.")
    os.utime(runbook, (1, 1))
    project.add(runbook)
    assert project.published() == {"docs/ledger.md": "It lives in SQLite."}

    assert cli("forget", "docs/ledger.md", "--yes").code == 0
    assert "Rename the file" in project.add(runbook)
    assert not project.published()
    assert not any("ledger" in path.read_text() for path in (home / ".local").rglob("*.json"))


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_older_worktree_replaces_and_withdraws_nothing_unless_it_is_told_to(project, is_committed):
    project.commit("docs/run.md", "Old host.")
    write = project.commit if is_committed else project.write
    start = project.git("rev-parse", "HEAD")
    write("docs/new.md", "New page.")
    write("docs/run.md", "New host.")
    project.add("docs")
    tree = project.worktree(start)
    assert "docs/run.md: older than its published text" in project.add(tree / "docs")
    assert project.published() == {"docs/run.md": "New host.", "docs/new.md": "New page."}
    project.add(tree / "docs", "--republish")
    assert project.published() == {"docs/run.md": "Old host.", "docs/new.md": "New page."}
    project.add("docs")
    assert project.published()["docs/run.md"] == "New host."


def test_a_clone_that_has_not_fetched_the_newer_text_does_not_replace_it(project):
    project.commit("run.md", "Old host.", at="2026-01-01T00:00:00Z")
    stale = project.clone() / "run.md"
    os.utime(stale, (1e9, 1e9))
    project.commit("run.md", "New host.")
    project.add("run.md")
    project.add(stale)
    assert project.published() == {"run.md": "New host."}


def test_going_back_on_purpose_replaces_the_text(project):
    project.commit("run.md", "Old host.")
    project.commit("run.md", "New host.")
    project.add("run.md")
    project.git("revert", "--no-edit", "HEAD")
    project.add("run.md")
    assert project.published() == {"run.md": "Old host."}
    project.write("run.md", "A draft.")
    project.add("run.md")
    project.git("checkout", "run.md")
    project.add("run.md")
    assert project.published() == {"run.md": "Old host."}


def test_a_second_repository_gets_a_copy_of_its_own(project, cli, home):
    other = f"{project.name}-web"
    project.write("style.md", "Tabs.")
    project.add("style.md")
    project.add("style.md", "--repository", other)
    project.write("style.md", "Spaces.")
    cli("add", "style.md", "--repository", other, "--dry-run", "--output", home / "style.zip")
    assert cli("--archive", home / "style.zip", "--yes").code == 0
    assert (project.published(), project.published(other)) == ({"style.md": "Tabs."}, {"style.md": "Spaces."})
    assert "Forgot 2" in cli("forget", "style.md", "--yes").out
    assert (project.published(), project.published(other)) == ({}, {})


@pytest.mark.parametrize("named", ["docs", "docs/standby.md"])
@pytest.mark.parametrize("is_committed", [True, False])
def test_a_renamed_file_leaves_no_old_text_and_its_path_can_be_used_again(project, home, named, is_committed):
    project.commit("docs/failover.md", "In Dublin.")
    project.add("docs")
    shutil.rmtree(home / ".local")
    project.git("mv", "docs/failover.md", "docs/standby.md")
    if is_committed:
        project.git("commit", "-m", "Rename")
    assert "Withdraws     docs/failover.md" in project.add(named)
    assert list(project.published()) == ["docs/standby.md"]
    project.write("docs/failover.md", "In Cork.")
    project.add("docs")
    assert project.published()["docs/failover.md"] == "In Cork."


@pytest.mark.parametrize("is_in_checkout", [True, False])
def test_a_file_that_git_never_had_is_withdrawn_with_its_folder(project, home, is_in_checkout):
    notes = (project.root if is_in_checkout else home) / "notes"
    notes.mkdir()
    (notes / "launch.txt").write_text("On Friday.")
    project.write("kept.md", "Elsewhere.")
    project.add(notes, "kept.md", "--repository", project.name)
    shutil.rmtree(notes)
    assert "Withdrew 1 document." in project.add(notes, "--repository", project.name)
    assert list(project.published()) == ["kept.md"]


def test_what_a_checkout_merely_lacks_is_not_withdrawn(project):
    project.commit("docs/a.md", "First.")
    project.commit("docs/b.md", "Second.")
    project.add("docs")
    project.git("checkout", "HEAD~")
    project.add("docs")
    project.git("checkout", "main")
    project.git("sparse-checkout", "set", "--no-cone", "/docs/a.md")
    project.add("docs")
    assert sorted(project.published()) == ["docs/a.md", "docs/b.md"]


def test_an_agent_s_memory_is_published_only_when_asked_for(project, cli, me, monkeypatch):
    assert "No agent on this machine keeps memory" in cli("add", "--agent-memory").err
    project.commit("README.md", "Hello.")
    memory = claude.memory_folders(project.root)[0]
    unrelated = claude.memory_folders(me.checkout("diary"))[0]
    for folder, text in ((memory, f"Deploy with {TOKEN}"), (unrelated, "Dear diary")):
        folder.mkdir(parents=True)
        (folder / "MEMORY.md").write_text(text)
    assert cli("--repository", project.name, "--yes").code == 0
    assert "needs your consent" in cli("add", "--agent-memory").err
    assert not project.published()
    monkeypatch.chdir(project.worktree())
    project.add("--agent-memory")
    assert project.published() == {"Claude Code memory: MEMORY.md": "Deploy with [REDACTED:github_token]"}
    (memory / "MEMORY.md").unlink()
    project.add("--agent-memory")
    assert not project.published()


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
def test_an_unfit_file_gets_one_clear_line(project, cli, content, message):
    if content:
        (project.root / "notes.md").write_bytes(content)
    done = cli("add", "notes.md", "--dry-run")
    assert (done.code, len(done.err.splitlines())) == (1, 1)
    assert message in done.err


def test_headings_are_told_from_what_looks_like_them():
    text = "---\n# a comment\nowner: ana\n---\nIntro.\n#hashtag\n"
    text += "\nPlan\n====\nText.\n\n---\n\n~~~\n```\n# no\n~~~\n### End"
    assert [section.partition("\n")[0] for section in sections(text)] == ["---", "Plan", "### End"]


@given(st.lists(st.sampled_from(["# A", "text", "", "```", "~~~", "---", "===", "  ## B"])))
def test_cutting_loses_no_word(lines):
    text = "\n".join(lines)
    assert " ".join(sections(text)).split() == text.split()
