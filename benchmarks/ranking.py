"""Recall and MRR on coding sessions, with keywords alone, with static vectors, and with the sentence encoder.

    uv run python -m benchmarks.ranking TRANSCRIPTS

TRANSCRIPTS holds `claude/` (as `~/.claude/projects`) and `codex/` (as `~/.codex/sessions`);
docs/accuracy.md names the public sessions that `questions.jsonl` asks about. Its labels are model-labelled.
"""

import argparse
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from tests.support.laptops import Laptop
from tests.support.model import distilled_model, sentence_encoder
from tests.support.servers import ServerProcess
from tests.support.waiting import eventually

HERE = Path(__file__).parent
MODELS = HERE.parent / ".cache" / "models"


def grade(caller, questions):
    eventually(lambda: not caller.call("stats")["refineLag"], 3600)
    ranks, silent = defaultdict(list), []
    for question in questions:
        found = [session["uuid"] for session in caller.search(question["question"])]
        if not question["sessions"]:
            silent.append(not found)
            continue
        rank = next(
            (n for n, uuid in enumerate(found, 1) if uuid.startswith(tuple(question["sessions"]))), None
        )
        ranks[question["kind"]].append(rank)
    ranks["all"] = [rank for kind in list(ranks.values()) for rank in kind]
    for kind, found in ranks.items():
        recall, mrr = fmean(bool(r and r <= 5) for r in found), fmean(1 / r if r else 0 for r in found)
        print(f"  {kind:<11} {len(found):>3} questions  recall@5 {recall:.3f}  MRR {mrr:.3f}")
    print(f"  {sum(silent)} of {len(silent)} unanswerable questions return nothing")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument("--model", help="a model2vec name or folder; by default the tests' model")
    options = parser.parse_args()
    questions = [json.loads(line) for line in (HERE / "questions.jsonl").read_text("utf-8").splitlines()]
    model = options.model or distilled_model(MODELS)
    with tempfile.TemporaryDirectory() as scratch:
        laptop = Laptop(Path(scratch, "home"))
        for source, target in (("claude", ".claude/projects"), ("codex", ".codex/sessions")):
            shutil.copytree(options.transcripts / source, laptop.home / target, copy_function=shutil.copyfile)
        for name, models in {
            "keywords alone": {},
            "with static vectors": {"embedding_model": model},
            "with the sentence encoder": {
                "embedding_model": model,
                "sentence_model": sentence_encoder(MODELS),
            },
        }.items():
            settings = {"mode": "personal", "auth_mode": "none", "allowed_repositories": ""}
            with ServerProcess(Path(scratch, name), **models, **settings) as server:
                laptop.publish(server, "--machine", "laptop")
                print(name)
                grade(server.caller(), questions)


if __name__ == "__main__":
    main()
