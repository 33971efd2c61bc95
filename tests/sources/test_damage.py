"""No damage to a store crashes a reader, and an ordinary way of saving one changes nothing."""

import json
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from brain_sync.sources import SOURCES
from brain_sync.sources.base import Damage
from tests.sources.stores import CASES, lay_out, read_all, read_transcript

ALL = sorted(path.parent for path in CASES.glob("*/expect.json"))
each_case = pytest.mark.parametrize("case", ALL, ids=lambda case: case.name)
seeded = settings(
    max_examples=10,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
ODD_VALUES = [None, True, -1, 10**30, 1e308, "", "\ud83d", "a\0/b", "{", [], [None, []], {}, {"type": []}]


@pytest.fixture
def survives(monkeypatch, tmp_path):
    """Lay a case out afresh, harm it, and read it."""

    def check(case, harm):
        with TemporaryDirectory(dir=tmp_path) as folder:
            monkeypatch.setenv("HOME", folder)
            lay_out(case, Path(folder), Path("/w/app"))
            harm(sorted(path for path in Path(folder).rglob("*") if path.is_file()))
            for transcript in [found for source in SOURCES for found in source.discover(Damage())]:
                with suppress(OSError, sqlite3.Error):  # the protocol's way to say that a file is unreadable
                    for read in read_transcript(transcript, Damage()):
                        assert read.chat.uuid
                        assert all(entry.at is None or entry.at > 0 for entry in read.entries)

    return check


def with_odd_values(value, random):
    if random.random() < 0.04:
        return random.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: with_odd_values(item, random) for key, item in value.items()}
    return [with_odd_values(item, random) for item in value] if isinstance(value, list) else value


def scrambled(data, random):
    try:
        return json.dumps(with_odd_values(json.loads(data), random)).encode()
    except ValueError:  # protobuf, or hex
        data = data.encode() if isinstance(data, str) else data
        return bytes(random.randrange(256) if random.random() < 0.01 else byte for byte in data)


@each_case
@seeded
@given(random=st.randoms(use_true_random=True), cut=st.booleans(), burst=st.binary(max_size=8))
def test_no_truncation_or_byte_damage_crashes_a_reader(case, survives, random, cut, burst):
    def harm(files):
        for path in files:
            data = bytearray(path.read_bytes())
            for _ in range(random.randrange(6)):
                place = random.randint(0, len(data))
                data[place : place + len(burst)] = burst
            path.write_bytes(data[: random.randint(0, len(data))] if cut else data)

    survives(case, harm)


@each_case
@seeded
@given(random=st.randoms(use_true_random=True))
def test_no_value_of_the_wrong_type_crashes_a_reader(case, survives, random):
    def harm(files):
        for path in files:
            if path.suffix not in (".db", ".vscdb"):
                path.write_bytes(
                    b"\n".join(scrambled(line, random) for line in path.read_bytes().split(b"\n"))
                )
                continue
            with closing(sqlite3.connect(path)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.create_function("scrambled", 1, lambda data: scrambled(data, random))
                for (table,) in database.execute(
                    "SELECT name FROM sqlite_master WHERE type = 'table'"
                ).fetchall():
                    columns = database.execute("SELECT name FROM pragma_table_info(?)", [table]).fetchall()
                    for (column,) in {("data",), ("value",)}.intersection(columns):
                        database.execute(f"UPDATE {table} SET {column} = scrambled({column})")

    survives(case, harm)


@each_case
def test_a_byte_order_mark_crlf_and_blank_lines_change_nothing(case, home):
    lay_out(case, home, home)
    clean = {uuid: (read.chat.cwd, read.entries) for uuid, read in read_all().items()}
    for path in home.rglob("*"):
        if path.suffix in (".jsonl", ".json", ".txt"):
            ending = b"\r\n" if path.suffix == ".txt" else b"\r\n\r\n"
            body = re.sub(rb"\r?\n", ending, path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
            path.write_bytes(b"\xef\xbb\xbf" + body)
    assert {uuid: (read.chat.cwd, read.entries) for uuid, read in read_all().items()} == clean


@pytest.mark.parametrize(
    "case", [case for case in ALL if "cursor" not in case.name], ids=lambda case: case.name
)
def test_a_growing_file_never_changes_the_entries_it_already_gave(case, home):
    lay_out(case, home, home)
    whole = read_all()
    for path in home.rglob("*.jsonl"):
        data = path.read_bytes()
        for end in re.finditer(b"\n", data):
            path.write_bytes(data[: end.end()])
            for uuid, read in read_all().items():
                assert all(entry in whole[uuid].entries for entry in read.entries)
        path.write_bytes(data)
