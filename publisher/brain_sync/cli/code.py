"""`why` and `blame`: from code to the conversations that wrote it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from brain_sync.cli.options import EndpointOption, JsonOption, print_json
from brain_sync.cli.visit import RepositoryOption, Visit, local_day, show_briefing, show_markdown, visiting
from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.redaction import Redactor
from brain_sync.format.replies import BlameReply, Briefing, LineRun
from brain_sync.format.text import NOTICE, count, one_line, size
from brain_sync.hosts.excerpts import MOST_BYTES, Change, Lines, added_lines, in_pieces, locate, read_lines
from brain_sync.publish.checkouts import checkout_root
from brain_sync.terminal import say, warn


def why(
    file: Annotated[
        str,
        typer.Argument(
            metavar="WHAT", help="FILE, FILE:LINE, FILE:FIRST-LAST, a commit, or a range such as main..HEAD."
        ),
    ],
    repository: RepositoryOption = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the chats, decisions and dead ends behind a file, some of its lines, or commits.

    For commits it prints Markdown that is fit for a pull request. Only the lines that you ask about leave this
    machine, with secrets removed.
    """
    root, is_path = checkout_root("."), Path(file).exists()
    lines = None if is_path else Lines.parse(file)
    change = Change.find(root, file) if root and not (is_path or lines) else None
    with visiting(endpoint, repository) as here:
        if root and change:
            show_markdown(_why_change(here, root, change, file), as_json)
        elif lines:
            show_briefing(_why_lines(here, locate(lines.file, root), lines), as_json)
        else:
            show_briefing(here.brain.why(here.place.relative(file), project=here.project), as_json)


def blame(
    file: Annotated[str, typer.Argument(help="A path from here. FILE:FIRST-LAST shows only those lines.")],
    repository: RepositoryOption = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a file with the session that wrote each run of its lines.

    The lines are sent to Brain with secrets removed, and are not stored there.
    """
    asked = None if Path(file).exists() else Lines.parse(file)
    path, first = locate(asked.file if asked else file, checkout_root(".")), asked.first if asked else 1
    lines, runs = read_lines(path), list[LineRun]()
    with visiting(endpoint, repository) as here:
        sent = Redactor(here.hello.redact_patterns).redact_lines(lines)
        lines, sent = (list(asked.of(lines)), list(asked.of(sent))) if asked else (lines, sent)
        before = first - 1
        for piece in in_pieces(sent):
            if (code := "\n".join(piece)).strip():
                found = here.brain.blame(here.place.relative(str(path)), code, project=here.project).runs
                runs += [replace(run, first=run.first + before, last=run.last + before) for run in found]
            before += len(piece)
    if as_json:
        print_json(BlameReply(runs=runs))
    else:
        say("\n".join(_annotated(lines, first, runs)))


def _why_lines(here: Visit, path: Path, asked: Lines) -> Briefing:
    lines = Redactor(here.hello.redact_patterns).redact_lines(read_lines(path))
    if not (code := "\n".join(asked.of(lines))).strip():
        raise InvalidError("Those lines are blank, or are part of a secret. Ask about the lines round them.")
    if len(code.encode()) > MOST_BYTES:
        raise LimitError(
            f"Those lines are over {size(MOST_BYTES)}. Ask about fewer, or use `brain-sync blame`."
        )
    return here.brain.why(here.place.relative(str(path)), code=code, project=here.project)


def _why_change(here: Visit, root: str, change: Change, name: str) -> Briefing:
    diff = added_lines(root, change, Redactor(here.hello.redact_patterns))
    if diff.left_out:
        files = one_line(", ".join(diff.left_out), 300)
        warn(f"One question holds {size(MOST_BYTES)} of code, so the largest files are left out: {files}")
    if not diff.text:
        raise InvalidError(f"{name} adds no lines to ask about. For a file, use `brain-sync why FILE`.")
    return here.brain.why(code=diff.text, project=here.project)


def _annotated(lines: Sequence[str], first: int, runs: Sequence[LineRun]) -> Iterator[str]:
    """Each session has a number in the margin, and is described once at the end."""
    sessions: dict[str, tuple[int, LineRun]] = {}
    margins: dict[int, str] = {}
    for run in runs:
        mark, _ = sessions.setdefault(run.session.session_id, (len(sessions) + 1, run))
        margins |= dict.fromkeys(range(run.first, run.last + 1), f"[{mark}]")
        margins[run.first] += (
            f" {one_line(run.session.person.partition('@')[0], 12)} {local_day(run.timestamp)}"
        )
    width, digits = max(map(len, margins.values()), default=0), len(str(first + len(lines) - 1))
    for number, line in enumerate(lines, first):
        yield f"{margins.get(number, ''):<{width}} {number:>{digits}} | {line}".rstrip()
    if not sessions:
        yield "\nNo published session wrote any of these lines."
        return
    traced = f"{len(margins):,} of {count(len(lines), 'line')} came from {count(len(sessions), 'session')}"
    yield f"\n{NOTICE} {traced}."
    for mark, run in sessions.values():
        session = run.session
        facts = filter(None, (session.person, local_day(run.timestamp), session.source, session.git_branch))
        yield f"[{mark}] {one_line(', '.join(facts), 200)}: {one_line(session.title, 100)}\n    {run.url}"
    yield "`brain-sync why FILE:LINE` tells what was asked for, and what the agent said."
