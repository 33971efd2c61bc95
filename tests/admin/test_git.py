"""`brain export --git`: the team's memory as a repository that anyone with a clone can start from."""

import json
import subprocess

import pytest

from brain_server.store.quotations import Quotation
from brain_sync.format import times
from brain_sync.format.sessions import Role
from tests.admin.sites import ANA, BEN, MARCH, files_holding, tree
from tests.support.servers import WIDGET, Server, token_settings

PAYROLL, LEGAL = "github.com/vault/zqpayroll", "github.com/vault/zqlegal"


def git(folder, *arguments):
    identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout


def commits(folder):
    return len(git(folder, "log", "--oneline").splitlines())


def all_text(folder):
    return " ".join(f"{name} {text}" for name, text in tree(folder).items() if not name.startswith(".git/"))


@pytest.fixture
def site(sites, tmp_path):
    (tmp_path / "rights.json").write_text(json.dumps({"restricted": {"github.com/vault/*": [BEN]}}))
    site = sites(
        allowed_repositories=f"{WIDGET},github.com/vault/*", rights_file=tmp_path / "rights.json"
    ).fill()
    site.publish("wages", "Raise the zqsalaries", "Raised.", repository=PAYROLL)
    site.publish("moved", "Plan the zqlayoffs", "Planned.", other_repositories=(PAYROLL,), at=times.now() - 9)
    site.remember("The zqbonus is 5 percent", project=PAYROLL)
    site.remember("The zqlawsuit is settled", project=LEGAL)
    return site


@pytest.fixture
def vault(tmp_path):
    return tmp_path / "memory"


def test_a_clone_has_the_records_and_briefings_and_nothing_private(site, vault, tmp_path):
    assert "Left out 2 restricted repositories" in site.run("export", vault, "--git")
    git(tmp_path, "clone", "--quiet", vault, "clone")
    clone = tmp_path / "clone"
    (project,) = (path for path in (clone / "Projects").iterdir() if path.is_dir())
    assert sorted(path.name for path in project.iterdir()) == ["brief.md", "manual.md", "working.md"]
    assert "Drop the lock" in (project / "brief.md").read_text()
    assert "More workers" in (project / "working.md").read_text()
    assert "The queue holds 20 jobs" in (project / "manual.md").read_text()
    assert files_holding(clone / "Records", "The queue holds 20 jobs")
    assert not (clone / "Sessions").exists()
    for private in ("zq", "terse", "withdrawn claim", "regretted", "In drain()"):
        assert private not in all_text(clone)


def test_what_is_named_goes_in_and_leaves_again_when_it_is_not(site, vault):
    named = [word for name in ("zqpayroll", "Transcripts", "preferences") for word in ("--include", name)]
    site.run("export", vault, "--git", *named)
    assert all(words in all_text(vault) for words in ("zqbonus", "zqlayoffs", "In drain()", "terse"))
    assert "zqlawsuit" not in all_text(vault)
    site.run("export", vault, "--git")
    assert "zq" not in all_text(vault) + git(vault, "ls-files")
    assert "--include takes" in site.refusal("export", vault, "--git", "--include", "transcript")
    assert "goes with --git" in site.refusal("export", vault, "--include", "transcripts")


def test_there_is_a_commit_only_when_something_has_changed(site, vault, monkeypatch):
    site.run("export", vault, "--git")
    (vault / "my notes.md").write_text("Mine")
    next_month = times.now() + 30 * times.DAY
    monkeypatch.setattr(times, "now", lambda: next_month)
    site.remember("Another zqsecret", project=PAYROLL)
    assert "Nothing to commit" in site.run("export", vault, "--git")
    site.remember("Deploys need two approvals")
    assert "Committed" in site.run("export", vault, "--git")
    assert commits(vault) == 2
    assert git(vault, "status", "--porcelain") == '?? "my notes.md"\n'


def test_an_edit_in_a_clone_comes_back_through_import(site, vault, tmp_path):
    site.run("export", vault, "--git")
    before = site.contents()
    git(tmp_path, "clone", "--quiet", vault, "clone")
    (page,) = files_holding(tmp_path / "clone" / "Records", "\nThe queue holds 20 jobs")
    page.write_text(page.read_text().replace("\nThe queue holds 20 jobs", "\nThe queue holds 30 jobs"))
    git(tmp_path / "clone", "commit", "--all", "--message", "Correct the size")
    git(vault, "pull", "--quiet", tmp_path / "clone", "main")

    assert "1 edited memory" in site.run("import", vault)
    after = site.contents()
    assert after["records"].pop()["content"].text == "The queue holds 30 jobs"
    assert after == before
    site.run("export", vault, "--git")
    assert len(files_holding(vault / "Records", "holds 30 jobs")) == 1
    assert not git(vault, "status", "--porcelain")


def test_a_lesson_leaves_the_pages_and_the_manual_with_its_session(site, sites, vault):
    site.publish("talk", "We only do patch releases of quince", "Yes.", title="Releases")
    with site.store() as store:
        session = store.sessions.find("talk").public_id
    said = Quotation(session=session, seq=0, text="releases of quince", role=Role.USER, person=ANA, at=MARCH)
    site.remember("Bump only the patch of medlar", "rule", quotation=said)
    site.run("export", vault, "--git")
    assert "manual.md" in [path.name for path in files_holding(vault / "Projects", "medlar")]
    assert "Left out 1 lesson" in sites().run("import", vault)
    site.forget("talk")
    site.run("export", vault, "--git")
    assert not [word for word in ("quince", "medlar") if word in all_text(vault) + git(vault, "ls-files")]


def test_a_clone_makes_a_sound_brain(site, sites, vault):
    replaced = site.remember("An old claim")
    site.remember("A new claim", supersedes=replaced.public_id)
    site.retract(replaced)
    site.run("export", vault, "--git")
    fresh = sites()
    assert "4 new records" in fresh.run("import", vault)
    fresh.run("verify")


def test_the_two_kinds_of_export_never_share_a_folder(site, vault, tmp_path):
    site.run("export", vault, "--git")
    assert "was exported with --git" in site.refusal("export", vault)
    site.run("export", tmp_path / "whole")
    assert "was exported without --git" in site.refusal("export", tmp_path / "whole", "--git")


def test_it_works_beside_a_running_server(tmp_path, vault):
    (tmp_path / "server").mkdir()
    with Server(tmp_path / "server", **token_settings({"ana": "append"})) as server:
        server.caller("ana").call("checkpoint", project=WIDGET, task="Fix the queue", next="Drop the lock")
        done = server.command("export", str(vault), "--git")
    assert done.returncode == 0, done.stderr
    assert files_holding(vault / "Projects", "Drop the lock")
