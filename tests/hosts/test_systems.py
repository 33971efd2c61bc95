"""What is written and run on Windows and macOS, and what a timer carries anywhere."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from brain_sync import sources
from brain_sync.hosts import timer
from brain_sync.hosts.events import Event
from brain_sync.hosts.output import render
from brain_sync.hosts.program import Program
from brain_sync.hosts.schedulers import Launchd
from brain_sync.hosts.wiring.catalog import chosen_hosts
from brain_sync.hosts.wiring.changes import plan_unwiring, plan_wiring
from brain_sync.hosts.wiring.entries import Link

URL = "https://brain.example.ts.net/mcp"


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")


def wire(key, program):
    (host,) = chosen_hosts([key])
    link = Link(URL, False, (program,), {"XDG_STATE_HOME": "C:\\state"})
    for change in plan_wiring(host, link):
        change.make()
    assert not any(change.make for change in plan_wiring(host, link))
    return host


def hook_line(host):
    return re.search(r'"command": (".*hook.*"),', host.entries[1].path.read_text())[1]


@pytest.mark.parametrize("key", ["codex", "cursor", "gemini"])
def test_powershell_is_told_to_call_a_quoted_program(windows, key):
    host = wire(key, r"C:\Users\Ana O'Neil\$bin\brain-sync.exe")
    assert json.loads(hook_line(host)) == (
        f"& 'C:/Users/Ana O''Neil/$bin/brain-sync.exe' 'hook' '--via' '{key}' '--endpoint' '{URL}'"
    )
    for change in plan_unwiring(host):
        change.make()
    assert not any(entry.path.exists() for entry in host.entries)


def test_claude_code_s_hook_is_quoted_for_git_bash(windows):
    line = json.loads(hook_line(wire("claude-code", r"C:\Users\Ana O'Neil\brain-sync.exe")))
    assert shlex.split(line)[:2] == ["C:/Users/Ana O'Neil/brain-sync.exe", "hook"]


def test_a_plain_path_is_written_as_every_shell_takes_it(windows):
    line = json.loads(hook_line(wire("codex", r"C:\Users\ana\.local\bin\brain-sync.exe")))
    assert line == f"C:/Users/ana/.local/bin/brain-sync.exe hook --via codex --endpoint {URL}"


def test_a_briefing_crosses_powershell_as_ascii(windows):
    output = render("队列", "brain-briefing", Event(), "cursor")
    assert output.isascii()
    assert "队列" in json.loads(output)["additional_context"]


@pytest.mark.parametrize("folder", ["Roaming/Claude", "Local/Packages/Claude_1a2b/LocalCache/Roaming/Claude"])
def test_claude_desktop_is_wired_where_it_reads_its_settings(windows, home, folder):
    for name in {"Roaming/Claude", folder}:
        (home / "AppData" / name).mkdir(parents=True)
    wire("claude-desktop", "brain-sync.exe")
    assert [path.parent for path in home.rglob("claude_desktop_config.json")] == [home / "AppData" / folder]


def test_launchd_is_asked_again_until_the_old_job_has_gone(programs, home):
    refusal = f'[ "$1" != bootstrap ] || [ -e {home}/asked ] || {{ : > {home}/asked; exit 5; }}'
    programs.mock("launchctl", refusal)
    Launchd().start()
    assert [call.split()[1] for call in programs.calls] == ["bootout", "bootstrap", "bootstrap"]


def test_the_timer_carries_every_variable_that_a_source_reads(monkeypatch):
    code = "".join(path.read_text() for path in Path(sources.__file__).parent.rglob("*.py"))
    names = set(re.findall(r"""(?:folder_from|environ\.get|getenv)\(["']([A-Z_]+)""", code))
    assert "CURSOR_DATA_DIR" in names
    for name in names:
        monkeypatch.setenv(name, "/moved")
    line = timer.Timer(None, Program(("brain-sync",)), 60).command_line
    assert {name for name in names if f"{name}=/moved" not in line} == set()


def test_piped_output_is_utf_8_whatever_the_code_page(brain, me, monkeypatch):
    brain.caller("ana").call("note_progress", project="github.com/acme/larch", text="The larch 队列 stalls")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "队列" in me.run("resume", "--repository", "github.com/acme/larch", "--endpoint", brain.url).stdout
