import json
import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from brain_sync.config import config_path, load_config
from brain_sync.hosts import program, timer
from brain_sync.hosts.schedulers import Launchd, Systemd

ANALYZE = shutil.which("systemd-analyze")
TIMED = "github.com/acme/timed"


@pytest.fixture
def schedule(cli, brain, me, programs):
    programs.mock("systemctl")
    return lambda *more: cli("schedule", "--endpoint", brain.url, "--repository", TIMED, *more)


def test_launchd_s_command_publishes_with_no_shell_environment(
    schedule, brain, me, programs, monkeypatch, cli
):
    programs.mock("launchctl")
    monkeypatch.setattr(timer, "scheduler", Launchd)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(me.home / "a & <b>"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(me.home / "moved"))
    assert schedule("--yes").code == 0
    me.chat("Hello", "Hi", cwd=me.checkout("timed", f"https://{TIMED}"))
    (me.home / ".claude").rename(me.home / "moved")
    (path,) = Launchd().files()
    agent = plistlib.loads(path.read_bytes())
    assert "BRAIN_TOKEN" not in agent["EnvironmentVariables"]
    assert config_path().stat().st_mode & 0o077 == 0
    subprocess.run(agent["ProgramArguments"], env=agent["EnvironmentVariables"], check=True)
    assert len(brain.caller("ana").sessions(repository=TIMED)) == 1
    assert cli("schedule", "--remove").code == 0
    assert "bootout" in programs.calls[-1]
    assert not path.exists()


def test_the_last_scope_is_scheduled_and_then_removed(schedule, cli, brain, programs):
    cli("--endpoint", brain.url, "--repository", TIMED, "--exclude-subagents", "--yes")
    assert cli("schedule", answers=["y"]).code == 0
    job = load_config().scheduled_job
    assert (job.repositories, job.exclude_subagents) == ((TIMED,), True)
    assert programs.calls[-1] == "systemctl --user enable --now brain-sync.timer"
    cli("schedule", "--remove")
    assert not load_config().scheduled_job
    assert not any(path.exists() for path in Systemd().files())


@pytest.mark.parametrize("script", [None, "exit 1", 'test "$2" != enable'])
def test_a_missing_or_refusing_systemd_leaves_nothing_behind(schedule, programs, script):
    programs.mock("systemctl", script) if script else (programs.folder / "systemctl").unlink()
    done = schedule("--yes")
    assert done.code == 1
    assert "--no-timer" in done.err
    assert not any(
        [load_config().scheduled_job, load_config().tokens, *map(os.path.exists, Systemd().files())]
    )
    assert "--scheduled" in schedule("--yes", "--no-timer").out


def test_a_refusal_keeps_the_earlier_schedule(schedule, programs):
    schedule("--yes")
    before = load_config().scheduled_job, [path.read_bytes() for path in Systemd().files()]
    programs.mock("systemctl", 'test "$2" != enable')
    assert schedule("--yes", "--every", "1h", "--delay", "5m").code == 1
    assert (load_config().scheduled_job, [path.read_bytes() for path in Systemd().files()]) == before


def test_nothing_is_scheduled_without_consent(schedule):
    assert (schedule().code, schedule("--dry-run").code) == (1, 0)
    assert not load_config().scheduled_job


def test_status_notices_a_timer_whose_file_is_gone(schedule, cli):
    schedule("--yes")
    Systemd().files()[0].unlink()
    assert "brain-sync.service is gone" in json.loads(cli("status", "--json").out)["timerProblem"]


@pytest.mark.skipif(not ANALYZE, reason="systemd-analyze is not installed")
@pytest.mark.parametrize("name", ["100% é x", "a'b\"c\\d $HOME"])
def test_systemd_accepts_the_units_whatever_the_paths(tmp_path, name):
    (tmp_path / name).touch(0o755)
    contents = Systemd().contents([str(tmp_path / name), "--scheduled"], {"CODEX_HOME": name}, 900)
    units = [tmp_path / path.name for path in Systemd().files()]
    for unit, content in zip(units, contents, strict=True):
        unit.write_bytes(content)
    done = subprocess.run([ANALYZE, "verify", "--generators=no", *units], capture_output=True, text=True)
    assert (done.returncode, "brain-sync" in done.stderr) == (0, False), done.stderr


def test_a_run_from_uv_s_cache_installs_a_lasting_copy_or_says_how(schedule, programs, tmp_path, monkeypatch):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "CACHEDIR.TAG").touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "cache" / "archive-v0" / "x"))
    monkeypatch.delenv("UV", raising=False)
    assert "uv tool install 'brain-sync" in schedule("--yes").err
    programs.mock("uv", f"echo {tmp_path}/tools")
    assert schedule("--yes").code == 0
    assert f"uv tool install {program._source()}" in programs.calls
    assert f"{tmp_path}/tools/brain-sync/bin/brain-sync" in Systemd().files()[0].read_text()
