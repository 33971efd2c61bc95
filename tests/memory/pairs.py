"""Reads and judges the model-labelled pairs of statements in data/. `python -m tests.memory.pairs` scores them.

A line is a label, the older statement, ` || ` and the newer one. The labels are:

    R   the newer replaces the older
    K   both stand
    C   they conflict, when two people say them within an hour

A known miss has the rules' answer after its label: `R>K` should be replaced, and both are shown.
"""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from brain_server.memory.currency.judging import Reader
from brain_server.memory.currency.standing import Currency
from brain_server.memory.records.branches import Places
from brain_server.memory.records.following import AllRecords
from brain_server.memory.records.visible import VisibleRecords
from brain_server.store.branches import Branches
from brain_server.store.log import Head
from brain_server.store.records import Content, StoredRecord
from brain_server.store.rights import UNLIMITED
from brain_sync.format import times

SETS = ("pairs.txt", "hard_pairs.txt", "held_out_pairs.txt", "later_pairs.txt")


class Pair(NamedTuple):
    line: str
    label: str
    expected: str
    texts: list[str]


def read(name):
    lines = (Path(__file__).parent / "data" / name).read_text(encoding="utf-8").splitlines()
    parted = [(line, *line.split(" ", 1)) for line in lines if not line.startswith("#")]
    return [Pair(line, mark[0], mark[-1], texts.split(" || ")) for line, mark, texts in parted]


def judged(pair):
    gap = times.HOUR if pair.label == "C" else 30 * times.DAY
    rows = [
        StoredRecord(
            id=n,
            kind="fact",
            project="api",
            author=f"person{n}",
            recorded_at=n * gap,
            received_at=0,
            content=content,
        )
        for n, content in enumerate((Content(text=text) for text in pair.texts), 1)
    ]
    records = VisibleRecords(AllRecords().changed(Head("epoch", "team", 2, 0), rows), "reader", UNLIMITED)
    currency = Currency(records, Places(lambda _: Branches("", []), None), Reader())
    [older] = records.statements(rows[0])
    return "R" if currency.of(older).endings else "C" if currency.rivals(older) else "K"


if __name__ == "__main__":
    for name in SETS:
        counts = Counter(f"{pair.label}>{judged(pair)}" for pair in read(name))
        print(f"{name}: {dict(sorted(counts.items()))}")
