"""Reads and judges the model-labelled pairs of statements in data/. `python -m tests.memory.pairs` scores them.

A line is a label, the older statement, ` || ` and the newer one. The labels are:

    R   the newer replaces the older
    K   both are true
    C   they conflict, when two people say them within an hour
"""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from brain_server.memory.branches import Places
from brain_server.memory.currency import Currency
from brain_server.memory.records import VisibleRecords
from brain_server.store.branches import Branches
from brain_server.store.records import Content
from brain_server.store.rights import UNLIMITED
from brain_sync.format import times
from tests.memory.team import API, models_from_environment, record, unstored

SETS = ("pairs.txt", "true_pairs.txt")


class Pair(NamedTuple):
    label: str
    older: str
    newer: str


def read(name):
    lines = (Path(__file__).parent / "data" / name).read_text(encoding="utf-8").splitlines()
    return [Pair(line[0], *line[2:].split(" || ")) for line in lines if not line.startswith("#")]


def outcome(pair, models):
    """What becomes of the older: it is "hidden", in "conflict", "earlier" on its subject, or "equal"."""
    gap = times.HOUR if pair.label == "C" else 30 * times.DAY
    older = record(1, "ana", "fact", API, gap, Content(text=pair.older))
    newer = record(2, "ben", "fact", API, 2 * gap, Content(text=pair.newer))
    records = VisibleRecords(unstored([older, newer]), "reader", UNLIMITED)
    currency = Currency(records, Places(lambda _: Branches("", []), None), models)
    [statement] = records.statements(older)
    if currency.of(statement).endings:
        return "hidden"
    if currency.rivals(statement):
        return "conflict"
    return "earlier" if currency.later_on_subject(statement) else "equal"


def tally(name, models):
    """How many pairs of each label have each outcome."""
    return Counter((pair.label, outcome(pair, models)) for pair in read(name))


def main():
    models = models_from_environment()
    for name in SETS:
        for (label, result), pairs in sorted(tally(name, models).items()):
            print(f"{name}: {label} {result} {pairs}")


if __name__ == "__main__":
    main()
