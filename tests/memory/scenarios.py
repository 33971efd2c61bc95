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
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from brain_server.api.mcp import TOOLS
from brain_server.memory.draft import EARLIER
from brain_server.memory.markdown import DEFAULT_BUDGET, as_reply
from brain_server.search.models import Models
from brain_server.search.opening import open_follower
from brain_server.search.searcher import Searcher
from brain_server.store import Store
from brain_server.store.records import Content
from brain_sync.format import times
from tests.memory.team import Team, models_from_environment, record, settings_in, unstored

DATA = Path(__file__).parent / "data"
_LISTS = ("decisions", "failed", "openQuestions", "files", "tags")
_SUBJECTS = {"recall": "query", "context": "task", "before_you_try": "approach", "why": "file"}
_TOOLS = {"checkpoint": "checkpoint", "note": "note_progress"}
_KINDS = {tool: kind for kind, tool in _TOOLS.items()}


def read(name):
    text = (DATA / name).read_text(encoding="utf-8")
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in text.splitlines()]
    return [_scenario(block.strip().splitlines()) for block in f"\n{text}".split("\n## ")[1:]]


def play(team, scenario):
    """The briefing that it ends with. The team's store stays empty."""
    now = times.now()
    records = []
    for number, step in enumerate(scenario["steps"], 1):
        fields = dict(step["args"])
        kind = _KINDS.get(step["tool"]) or fields.pop("kind", "fact")
        project = fields.pop("project", "")
        at = now - round(step["daysAgo"] * times.DAY)
        records.append(record(number, step["as"], kind, project, at, msgspec.convert(fields, Content)))
    ask = scenario["ask"]
    knowledge = replace(team.knowledge(ask["as"]), _everything=unstored(records))
    briefing = TOOLS[ask["tool"]].function(knowledge, **{"project": "", **ask["args"]})
    return as_reply(briefing, "http://brain", ask["args"].get("budget", DEFAULT_BUDGET))


def heeding_labels(scenario, briefing):
    """The briefing as a reader takes it who knows that what is labelled as earlier may have been replaced."""
    lines = briefing.markdown.lower().splitlines()
    labelled = [line for line in lines if EARLIER.lower() in line]
    old = [line for line in labelled if any(leak.lower() in line for leak in scenario["leak"])]
    changed = ["changed"] if old and "changed" in scenario["signals"] else []
    markdown = "\n".join(line for line in lines if line not in old)
    return msgspec.structs.replace(briefing, markdown=markdown, signals=[*briefing.signals, *changed])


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


class Score(NamedTuple):
    total: int
    failed: dict  # the faults of each scenario that has some, by its name
    strictly: int  # how many pass with no sight at all of what was replaced

    @property
    def passed(self):
        return self.total - len(self.failed)


def score(name, team):
    scenarios = read(name)
    failed = {}
    strictly = 0
    for scenario in scenarios:
        briefing = play(team, scenario)
        strictly += not faults(scenario, briefing)
        wrong = faults(scenario, heeding_labels(scenario, briefing))
        if wrong:
            failed[scenario["id"]] = wrong
    return Score(len(scenarios), failed, strictly)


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
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        settings = settings_in(Path(scratch))
        store = stack.enter_context(Store.open(settings))
        follower = stack.enter_context(closing(open_follower(settings, store, Models())))
        team = stack.enter_context(
            closing(Team(settings, Searcher(store, follower, models_from_environment(), 5)))
        )
        for name in sys.argv[1:]:
            result = score(name, team)
            for scenario, wrong in result.failed.items():
                print(f"  {scenario}: {'; '.join(wrong)}")
            print(f"{name}: {result.passed} of {result.total} pass, {result.strictly} strictly")


if __name__ == "__main__":
    main()
