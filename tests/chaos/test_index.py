"""Whichever file of the index is damaged, the next start notices and rebuilds."""

import itertools
import shutil
from contextlib import closing

from brain_server.search.embedded.vectors import VectorFile
from tests.chaos import FULL
from tests.chaos.team import Team

KINDS = [
    "live.json",
    "*/*/meta.json",
    "*/*/.managed.json",
    *(f"*/prose/*.{suffix}" for suffix in ("term", "idx", "pos", "fast", "fieldnorm", "store")),
    "*/*/*.del",
    "*/vectors.sqlite",
]


def removed(path, _):
    path.unlink()


def cut(path, chance):
    data = path.read_bytes()
    path.write_bytes(data[: chance.randrange(len(data) // 2)])


def overwritten(path, chance):
    data = bytearray(path.read_bytes())
    start = chance.randrange(len(data) // 2)
    data[start : start + len(data) // 4] = chance.randbytes(len(data) // 4)
    path.write_bytes(data)


def vector_overwritten(path, chance):
    """Inside one page, where SQLite's own check sees nothing wrong."""
    with closing(VectorFile(path.parent)) as vectors:
        codes = next(vectors.read()).codes
    data = path.read_bytes()
    code = next(code.tobytes() for code in codes if code.tobytes() in data)
    path.write_bytes(data.replace(code, chance.randbytes(len(code))))


CASES = [*itertools.product(KINDS, [removed, cut, overwritten]), (KINDS[-1], vector_overwritten)]
SAMPLE = [("live.json", cut), ("*/prose/*.idx", overwritten), (KINDS[-1], vector_overwritten)]


def test_a_damaged_index_is_rebuilt(serve, model, counts, subtests):
    server, team = serve(embedding_model=model), Team(counts)
    assert team.publish(server.caller("ana"), team.chats(6, 100))
    server.caller("ana").settle()
    assert team.publish(server.caller("ana"), team.chats(0, 10, grown=1))  # which leaves a .del file
    team.check(server)
    server.stop()
    index, sound = server.data / "index", server.folder / "sound"
    shutil.copytree(index, sound)
    for kind, damage in CASES if FULL else SAMPLE:
        with subtests.test(kind=kind, damage=damage.__name__):
            shutil.rmtree(index)
            shutil.copytree(sound, index)
            damage(team.chance.choice(sorted(index.glob(kind))), team.chance)
            with server:
                team.check(server)
            counts["damaged index files"] += 1
