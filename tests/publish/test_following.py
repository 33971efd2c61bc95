"""Reading on from a bookmark gives what reading the whole file gives."""

import json
import random

import pytest

from brain_sync.config import Job
from brain_sync.format.aliases import Aliases
from brain_sync.format.redaction import Redactor
from brain_sync.format.repositories import EVERYTHING
from brain_sync.publish.placing import Placer
from brain_sync.publish.preparing import Cutoff
from brain_sync.publish.reading import Reader, Resumable, Task
from brain_sync.publish.spool import SpoolReader
from brain_sync.sources import claude
from brain_sync.sources.base import Damage
from tests.support.laptops import tool_turns
from tests.support.secrets import TOKEN


def read(spool, resumable=None):
    """The one transcript's sessions, each with its entries as they were spooled."""
    spool.mkdir(exist_ok=True)
    [transcript] = claude.discover(Damage())
    placer = Placer(Job(machine="laptop"), EVERYTHING, Aliases(), {}, Redactor())
    reading = Reader(placer, Redactor(), Cutoff(), spool, resumable).read(Task("claude", 1, transcript, ""))
    assert not reading.failure
    with SpoolReader() as reader:
        entries = [
            (entry.ref, reader.read(spooled.file, entry.body))
            for spooled in reading.spooled.values()
            for entry in reader.entries(spooled, 0)
        ]
    for chat in reading.seen.chats:
        if chat.measure:
            chat.measure.header.read_at = 0
    return reading.seen, entries


@pytest.fixture
def transcript(ana, monkeypatch):
    monkeypatch.setenv("HOME", str(ana.home))
    turns = [
        "/model",
        ("user", "Try Xk4vTq9zLm2w first"),
        ("user", f"Deploy with {TOKEN}"),
        *tool_turns("Edit", {"file_path": "/src/a.py", "old_string": "a", "new_string": "b"}, "Edited."),
        ("assistant", "<proposed_plan>Ship it.</proposed_plan>"),
        ("assistant", "Shall I?"),
        ("user", "Implement the plan."),
        *tool_turns("mcp__brain__search", {"query": "deploy"}, "A private result."),
        ("user", "So DB_PASSWORD=Xk4vTq9zLm2w"),
        *[("user", "continue"), ("assistant", "Done.")] * 3,
    ]
    return ana.transcript(ana.chat(*turns))


@pytest.mark.parametrize("seed", range(5))
def test_a_file_that_grows_in_any_steps_reads_as_it_does_whole(transcript, tmp_path, seed, monkeypatch):
    monkeypatch.setattr("brain_sync.publish.preparing._BATCH_ENTRIES", 2 + seed)
    chance = random.Random(seed)
    resumable = Resumable()
    lines = transcript.read_bytes().splitlines(keepends=True)
    title = json.dumps({"type": "custom-title", "customTitle": "Shipping"}).encode() + b"\n"
    for extra in (title, b"{torn\n", chance.choice(lines[:3])):
        lines.insert(chance.randrange(3, len(lines)), extra)
    for end in range(2, len(lines) + 1):
        text = b"".join(lines[:end])
        transcript.write_bytes(text[: -chance.randrange(1, 30)] if chance.random() < 0.2 else text)
        assert read(tmp_path / "followed", resumable) == read(tmp_path / "whole")


def test_only_what_was_added_is_read_unless_the_file_was_rewritten(transcript, tmp_path):
    resumable, text = Resumable(), transcript.read_bytes() + b"\n" * 70_000
    transcript.write_bytes(text)
    first = read(tmp_path / "followed", resumable)
    transcript.write_bytes(text.replace(b"Deploy", b"Unseen"))
    assert read(tmp_path / "followed", resumable) == first
    transcript.write_bytes(text.replace(b"Deploy", b"Ship"))
    assert read(tmp_path / "followed", resumable) == read(tmp_path / "whole") != first
