"""How well Brain answers questions about real projects. docs/accuracy.md explains the figures.

python -m benchmarks.accuracy [--check answers] [--project mise] [--folder FOLDER]

Projects that are not yet in FOLDER are fetched from their own repositories, at pinned commits. Their sessions are
published to a throwaway Brain in the order that they ended, so a question with `until` sees only what came before.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from statistics import fmean

from benchmarks.accuracy import projects
from benchmarks.accuracy.marking import CHECKS, Marker
from tests.cluster.nodes import Node
from tests.support.laptops import Laptop
from tests.support.model import distilled_model, sentence_encoder
from tests.support.postgres import Postgres
from tests.support.servers import ServerProcess
from tests.support.waiting import eventually

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".cache"
HELD_OUT = "chkit"  # nothing is tuned on it, so do not read its misses
THE_END = "9999"
ENCODING_SECONDS = 3_600


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--check", action="append", choices=CHECKS, help="repeatable; by default all")
    parser.add_argument("--project", action="append", help="repeatable; by default all")
    parser.add_argument(
        "--folder", type=Path, default=CACHE / "projects", help="with a folder for each project"
    )
    parser.add_argument("--questions", type=Path, default=HERE / "questions.jsonl")
    parser.add_argument("--forge", default="https://github.com", help="or a mirror of it")
    parser.add_argument("--embedding-model", help="as the setting; by default the tests' small model")
    parser.add_argument("--sentence-model", help="as the setting")
    parser.add_argument("--cluster", action="store_true", help="with OpenSearch, from tests/cluster/install")
    parser.add_argument("--misses", action="store_true", help="name the questions that were missed")
    parser.add_argument("--home", type=Path, help="only lay the transcripts out there, for other benchmarks")
    return parser.parse_args()


def chosen_questions(options):
    kinds = {kind for check in options.check or CHECKS for kind in CHECKS[check]}
    questions = map(json.loads, options.questions.read_text("utf-8").splitlines())
    questions = [question for question in questions if question["kind"] in kinds]
    if options.project:
        questions = [question for question in questions if question["project"] in options.project]
    if not questions:
        sys.exit(
            f"No question is of those checks and projects. The projects are {', '.join(projects.PINNED)}."
        )
    return questions


def project_folders(options, questions):
    folders = [options.folder / name for name in sorted({question["project"] for question in questions})]
    for folder in folders:
        if folder.exists():
            continue
        if folder.name not in projects.PINNED:
            sys.exit(f"{folder} is missing, and {folder.name} is not one of the public projects.")
        print(f"fetching {folder.name}", file=sys.stderr)
        projects.fetch(folder.name, folder, options.forge)
    return folders


def cluster_settings(stack):
    return {
        "database_url": stack.enter_context(Postgres()).new_database(),
        "search_url": stack.enter_context(Node(heap="1g")).url,
    }


def server_in(folder, options, folders, **settings):
    return ServerProcess(
        folder,
        mode="personal",
        auth_mode="none",
        allowed_repositories="",
        repository_aliases=projects.aliases(folders),
        embedding_model=options.embedding_model or distilled_model(CACHE / "models"),
        sentence_model=options.sentence_model or sentence_encoder(CACHE / "models"),
        **settings,
    )


def until_of(question):
    return question.get("until", THE_END)


def replay(server, laptop, folders, questions):
    """Yields each question with its marks."""
    caller = server.caller()
    waiting = [transcript for folder in folders for transcript in projects.transcripts_in(folder)]
    marker = Marker(caller, list(waiting))
    for until, asked_then in groupby(sorted(questions, key=until_of), until_of):
        ended = [transcript for transcript in waiting if transcript.ended_at <= until]
        for transcript in ended:
            projects.copy_to_home(transcript, laptop.home)
            waiting.remove(transcript)
        if ended:
            laptop.publish(server, "--machine", "laptop", *projects.map_options(folders))
            eventually(lambda: not caller.call("stats")["refineLag"], ENCODING_SECONDS)
        for question in asked_then:
            yield question, marker.mark(question)


def cell(marks):
    if not marks:
        return ""
    if isinstance(marks[0], bool):
        return f"{fmean(marks):.2f} of {len(marks)}"
    return f"{fmean(marks):,.0f}"


def report(marked, *, name_misses):
    rows = defaultdict(lambda: ([], []))
    for question, marks in marked:
        is_held_out = question["project"] == HELD_OUT
        for name, mark in marks.items():
            tuned_on, held_out = rows[name]
            (held_out if is_held_out else tuned_on).append(mark)
            if name_misses and mark is False and not is_held_out:
                print(f"missed {question['id']}: {name}")
    print(f"{'':<46}{'other projects':>16}{HELD_OUT + ', held out':>20}")
    for name, (tuned_on, held_out) in sorted(rows.items()):
        print(f"{name:<46}{cell(tuned_on):>16}{cell(held_out):>20}")


def main():
    options = parse_options()
    questions = chosen_questions(options)
    folders = project_folders(options, questions)
    if options.home:
        for folder in folders:
            for transcript in projects.transcripts_in(folder):
                projects.copy_to_home(transcript, options.home)
        return
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        settings = cluster_settings(stack) if options.cluster else {}
        server = stack.enter_context(server_in(Path(scratch, "server"), options, folders, **settings))
        laptop = Laptop(Path(scratch, "home"))
        report(replay(server, laptop, folders, questions), name_misses=options.misses)


if __name__ == "__main__":
    main()
