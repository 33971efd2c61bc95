"""Looking at a checkout runs none of the commands that its settings name."""

import os
import subprocess

import pytest

from tests.support.servers import WIDGET

NOBODY = "65534"
as_root = pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give a folder away")


@pytest.fixture
def rigged(ana):
    """A checkout with a squashed branch and a document, in which any command of its own leaves a file."""
    root = ana.checkout()
    (root / ".gitattributes").write_text("* filter=own diff=own\n")
    for branch, text in (("main", "One"), ("topic", "Two")):
        ana.git(root, "checkout", "-B", branch)
        (root / "notes.md").write_text(text)
        ana.git(root, "add", ".")
        ana.git(root, "commit", "-m", text)
    ana.git(root, "checkout", "main")
    ana.git(root, "merge", "--squash", "topic")
    ana.git(root, "commit", "-m", "Squashed")
    for setting in ("core.fsmonitor", "filter.own.clean", "diff.own.textconv", "diff.external"):
        ana.git(root, "config", setting, f"touch {ana.home}/ran; false")
    ana.chat("Look at the shared checkout")
    return root


def test_a_trusted_checkout_s_commands_are_not_run(ana, rigged):
    assert "1 merged branch" in ana.run("--dry-run", "--repository", WIDGET).stdout
    assert "notes.md" in ana.run("add", ".", "--dry-run", cwd=rigged).stdout
    assert not (ana.home / "ran").exists()


@as_root
def test_another_account_s_checkout_gives_its_origin_and_nothing_else(ana, rigged):
    subprocess.run(["chown", "-R", NOBODY, rigged], check=True)
    done = ana.run("--dry-run", "--repository", WIDGET)
    assert done.returncode == 0, done.stderr
    assert f"{WIDGET}: 1 session" in done.stdout
    assert "safe.directory" in ana.run("add", ".", "--dry-run", cwd=rigged).stderr
    assert not (ana.home / "ran").exists()


@as_root
def test_a_git_folder_that_another_account_planted_places_no_session(ana, rigged):
    subprocess.run(["chown", "-R", NOBODY, rigged / ".git"], check=True)
    assert f"{WIDGET}: 1 session" not in ana.run("--dry-run", "--repository", WIDGET).stdout
