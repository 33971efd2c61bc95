"""`why` and `blame`: from code to the conversations that wrote it."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer
from msgspec.structs import replace

from brain_sync.cli.excerpts import (
    MOST_BYTES,
    Change,
    Diff,
    Lines,
    added_lines,
    in_pieces,
    locate,
    read_lines,
    redacted_lines,
)
from brain_sync.cli.options import EndpointOption, JsonOption, print_json
from brain_sync.cli.visit import (
    RepositoryOption,
    Visit,
    local_day,
    show_briefing,
    show_markdown,
    typed_text,
    visiting,
)
from brain_sync.format.errors import InvalidError, LimitError
from brain_sync.format.redaction import Redactor
from brain_sync.format.replies import BlameReply, Briefing, LineRun
from brain_sync.format.text import NOTICE, count, one_line, size
from brain_sync.publish.checkouts import checkout_root
from brain_sync.terminal import say, warn

_PASTED = re.compile(r"\+|\s*\d{1,9}(?:[\s:|→])")  # a line as a diff or a viewer shows it


def why(
    file: Annotated[
        str,
        typer.Argument(
            metavar="WHAT", help="FILE, FILE:LINE, FILE:FIRST-LAST, a commit, or a range such as main..HEAD."
        ),
    ] = "",
    code: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Pasted lines, even from a diff or with numbers; - for stdin."),
    ] = None,
    repository: RepositoryOption = None,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the chats, decisions and dead ends behind a file, some of its lines, or commits.

    For commits it prints Markdown that is fit for a pull request. Only the lines that you ask about leave this
    machine, with secrets removed.
    """
    if not file and code is None:
        raise InvalidError("Name a file, some of its lines or a commit, or paste lines with --code.")
    if code is None and _PASTED.match(file) and not os.path.lexists(file):
        code = file
        file = ""
    root = checkout_root(".")
    is_file = code is not None or os.path.lexists(file)
    lines = None if is_file else Lines.parse(file)
    change = Change.find(root, file) if root and not (is_file or lines) else None
    with visiting(endpoint, repository) as here:
        redactor = Redactor(here.hello.redact_patterns)
        if root and change:
            show_markdown(_why_change(here, added_lines(root, change, redactor), file), as_json)
        elif lines:
            path = str(locate(lines.file, root))
            redacted = redacted_lines(path, read_lines(Path(path)), redactor)
            show_briefing(_why_lines(here, path, lines.of(redacted)), as_json)
        elif code is not None:
            pasted = typed_text([code]).splitlines()
            show_briefing(_why_lines(here, file, redacted_lines(file, pasted, redactor)), as_json)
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
    asked = None if os.path.lexists(file) else Lines.parse(file)
    path = locate(asked.file if asked else file, checkout_root("."))
    lines = read_lines(path)
    shown = asked.of(lines) if asked else lines
    first = asked.first if asked else 1
    with visiting(endpoint, repository) as here:
        redacted = redacted_lines(str(path), lines, Redactor(here.hello.redact_patterns))
        runs = list(_runs(here, path, asked.of(redacted) if asked else redacted, first))
    if as_json:
        print_json(BlameReply(runs=runs))
    else:
        say("\n".join(_annotated(shown, first, runs)))


def _runs(here: Visit, path: Path, lines: Sequence[str], first: int) -> Iterator[LineRun]:
    """Numbered as in the file, of which `lines` start at `first`."""
    before = first - 1
    for piece in in_pieces(lines):
        code = "\n".join(piece)
        if code.strip():
            for run in here.brain.blame(here.place.relative(str(path)), code, project=here.project).runs:
                yield replace(run, first=run.first + before, last=run.last + before)
        before += len(piece)


def _why_lines(here: Visit, file: str, lines: Sequence[str]) -> Briefing:
    code = "\n".join(lines)
    if not code.strip():
        raise InvalidError("Those lines are blank, or are part of a secret. Ask about the lines round them.")
    if len(code.encode()) > MOST_BYTES:
        raise LimitError(
            f"Those lines are over {size(MOST_BYTES)}. Ask about fewer, or use `brain-sync blame`."
        )
    return here.brain.why(file and here.place.relative(file), code=code, project=here.project)


def _why_change(here: Visit, diff: Diff, name: str) -> Briefing:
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
    width = max(map(len, margins.values()), default=0)
    digits = len(str(first + len(lines) - 1))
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
