"""Whatever is done to an archive, the reader gives sound content or one of its two errors."""

import io
import json
import random
import zipfile

import pytest

from brain_sync.format.archive import ArchiveLimits, open_archive
from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.sessions import body_digest
from tests.support.uploads import archive

CHATS = {"one": ["first", "second ünïcode", "third"], "two": ["first", "other"]}
ODD_VALUES = [None, -1, 0, 2**63, 1e400, "", "\0", "\ud800", "x" * 2000, [], {}, True, [[[]]], {"a": None}]
ROUNDS = 1_500


def read(path, data):
    """The archive's sessions and texts, or None if it was refused."""
    path.write_bytes(data)
    try:
        with open_archive(path, ArchiveLimits(1 << 20, 1_000)) as reader:
            return list(reader.sessions()), dict(reader.bodies())
    except (InvalidError, LimitError):
        return None


def mangled(chance, data):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 8])):
        at, length = chance.randrange(len(data) + 1), chance.choice([1, 2, 4, 8, 64])
        filling = [chance.randbytes(length), b"\xff" * length, bytes(length), b"", data[:length] * 2]
        data[at : at + length] = chance.choice(filling)
    return bytes(data)


def with_an_odd_value(chance, data):
    lines = [json.loads(line) for line in data.splitlines()]
    node = chance.choice(lines)
    while isinstance(node[key := chance.choice(list(node))], dict) and node[key] and chance.random() < 0.9:
        node = node[key]
    node[key] = chance.choice(ODD_VALUES)
    return "\n".join(map(json.dumps, lines)).encode()


@pytest.mark.parametrize("plain", [True, False])
def test_damage_to_the_file_is_refused_or_changes_nothing(tmp_path, plain):
    chance, sound = random.Random(1), archive(CHATS, plain=plain)
    expected = read(tmp_path / "archive", sound)
    outcomes = [read(tmp_path / "archive", mangled(chance, sound)) for _ in range(ROUNDS)]
    assert expected
    assert all(outcome in (None, expected) for outcome in outcomes)
    assert outcomes.count(None) > ROUNDS // 2


@pytest.mark.parametrize(("plain", "change"), [(True, mangled), (False, mangled), (True, with_an_odd_value)])
def test_forged_members_never_give_a_text_under_another_s_hash(tmp_path, plain, change):
    chance, refused = random.Random(2), 0
    with zipfile.ZipFile(io.BytesIO(archive(CHATS, plain=plain))) as sound:
        files = {name: sound.read(name) for name in sound.namelist()}
    for _ in range(ROUNDS):
        victim, forged = chance.choice(list(files)), io.BytesIO()
        with zipfile.ZipFile(forged, "w") as bundle:
            for name, content in files.items():
                bundle.writestr(name, change(chance, content) if name == victim else content)
        if outcome := read(tmp_path / "archive", forged.getvalue()):
            assert all(body_digest(text) == digest for digest, text in outcome[1].items())
        else:
            refused += 1
    assert refused > ROUNDS // 2
