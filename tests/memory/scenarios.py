"""Reads and plays the model-labelled scenarios in data/. `python -m tests.memory.scenarios SET...` scores them.

A `.jsonl` set has one scenario a line. A `.txt` set says the same more briefly:

    ## name
    ana 12 fact: Text            who, days ago, kind; `fact@web` is another repository and `fact@` the team
    ben 1 checkpoint: Task | next=Step | failed=One | failed=Another
    ? ana recall: Question | budget=150
    + must be there ; and this   - must not be there   > in ; this ; order   ! signal -absent_signal

Each `.txt` scenario is played among the unrelated facts of `noise.txt`.
"""

import json
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from brain_server.search.models import Models
from brain_server.search.opening import open_follower
from brain_server.search.searcher import Searcher
from brain_server.store import Store
from tests.memory.team import Team, settings_in

DATA = Path(__file__).parent / "data"
_LISTS = ("decisions", "failed", "openQuestions", "files", "tags")
_SUBJECTS = {"recall": "query", "context": "task", "before_you_try": "approach", "why": "file"}
_TOOLS = {"checkpoint": "checkpoint", "note": "note_progress"}


def read(name):
    text = (DATA / name).read_text(encoding="utf-8")
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in text.splitlines()]
    return [_scenario(block.strip().splitlines()) for block in f"\n{text}".split("\n## ")[1:]]


def play(team, scenario):
    for step in scenario["steps"]:
        fields = dict(step["args"])
        kind = {tool: kind for kind, tool in _TOOLS.items()}.get(step["tool"]) or fields.pop("kind", "fact")
        team.write(step["as"], kind, fields.pop("project", ""), step["daysAgo"], **fields)
    if scenario.get("rebuild"):
        team.restart()
    ask = scenario["ask"]
    return team.ask(ask["as"], ask["tool"], **{"project": "", **ask["args"]})


def faults(scenario, briefing):
    text = " ".join(briefing.markdown.lower().split())
    found = [f"missing {any_[0]!r}" for any_ in scenario["carry"] if not any(c.lower() in text for c in any_)]
    found += [f"leaked {leak!r}" for leak in scenario["leak"] if leak.lower() in text]
    found += [f"no signal {signal}" for signal in scenario["signals"] if signal not in briefing.signals]
    found += [f"false signal {signal}" for signal in scenario["notSignals"] if signal in briefing.signals]
    places = [text.find(part.lower()) for part in scenario.get("order", [])]
    if -1 in places or places != sorted(places):
        found.append("out of order")
    if len(briefing.markdown) > 4 * scenario["ask"]["args"].get("budget", 4000):
        found.append("over budget")
    return found


def failures(name, folder, searcher):
    """The faults of each scenario that has some, by its name, and how many scenarios there are."""
    scenarios, found = read(name), {}
    for scenario in scenarios:
        with closing(Team(settings_in(folder / name / scenario["id"]), searcher)) as team:
            if wrong := faults(scenario, play(team, scenario)):
                found[scenario["id"]] = wrong
    return found, len(scenarios)


def known_misses(name):
    lines = (DATA / "known_misses.txt").read_text(encoding="utf-8").splitlines()
    return {line.split()[1].rstrip(":") for line in lines if line.startswith(f"{name} ")}


def _scenario(lines):
    noise = (DATA / "noise.txt").read_text(encoding="utf-8").splitlines()
    scenario = {"id": lines[0], "steps": [_step(line) for line in noise], "carry": [], "leak": []}
    scenario |= {"signals": [], "notSignals": []}
    for line in lines[1:]:
        sign, parts = line[0], line[2:].split(" ; ")
        if sign == "?":
            who, rest = line[2:].split(" ", 1)
            tool, arguments = _call(rest, _SUBJECTS)
            scenario["ask"] = {"as": who, "tool": tool, "args": arguments}
        elif sign == "!":
            for signal in line[2:].split():
                scenario["notSignals" if signal[0] == "-" else "signals"].append(signal.lstrip("-"))
        elif sign == "+":
            scenario["carry"] += [[part] for part in parts]
        elif sign in "->":
            scenario["leak" if sign == "-" else "order"] = parts
        else:
            scenario["steps"].append(_step(line))
    scenario["steps"].sort(key=lambda step: -step["daysAgo"])
    return scenario


def _step(line):
    who, days, rest = line.split(" ", 2)
    kind, arguments = _call(rest, {"checkpoint": "task"})
    arguments |= {} if kind in _TOOLS else {"kind": kind}
    return {"as": who, "daysAgo": float(days), "tool": _TOOLS.get(kind, "remember"), "args": arguments}


def _call(text, subjects):
    head, _, body = text.partition(":")
    name, at, project = head.partition("@")
    first, *fields = (piece.strip() for piece in body.split(" | "))
    arguments = {subjects.get(name, "text"): first} if first else {}
    if project or not at:
        arguments["project"] = f"github.com/acme/{project or 'api'}"
    for key, _, value in (field.partition("=") for field in fields):
        if key in _LISTS:
            arguments.setdefault(key, []).append(value)
        else:
            arguments[key] = json.loads(value) if key in ("done", "budget") else value
    return name, arguments


def main():
    models = Models(
        *(os.environ.get(f"BRAIN_{kind}_MODEL", "none") for kind in ("EMBEDDING", "SENTENCE"))
    ).wait()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Store.open(settings := settings_in(Path(scratch))) as store,
        closing(open_follower(settings, store, Models())) as follower,
    ):
        for name in sys.argv[1:]:
            found, total = failures(name, Path(scratch), Searcher(store, follower, models, 5))
            for scenario, wrong in found.items():
                print(f"  {scenario}: {'; '.join(wrong)}")
            print(f"{name}: {total - len(found)} of {total} pass")


if __name__ == "__main__":
    main()
