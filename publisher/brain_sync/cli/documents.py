"""`brain-sync add`: publishing what was written down, beside what was said."""

from pathlib import Path
from typing import Annotated

import typer

from brain_sync.cli.options import EndpointOption, JsonOption, VisibilityOption, YesOption, make_job
from brain_sync.cli.publishing import Publish
from brain_sync.config import Config, load_config
from brain_sync.format.errors import InvalidError
from brain_sync.publish.documents import Selection


def add(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Text files, or folders of them.")
    ] = None,
    agent_memory: Annotated[
        bool, typer.Option("--agent-memory", help="Also the notes that agents keep on this repository.")
    ] = False,
    repository: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Default: the one that each file is in.")
    ] = None,
    visibility: VisibilityOption = None,
    list_redactions: Annotated[
        bool, typer.Option("--redactions", help="Show each removed secret's line.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Preview and write an archive; send nothing.")
    ] = False,
    output: Annotated[Path | None, typer.Option(metavar="ZIP", help="Where the archive is written.")] = None,
    republish: Annotated[
        bool, typer.Option("--republish", help="Replace the published text, even with an older copy.")
    ] = False,
    yes: YesOption = False,
    endpoint: EndpointOption = None,
    as_json: JsonOption = False,
) -> None:
    """Publish Markdown or text documents, such as design notes and runbooks, with secrets removed.

    It shows them and asks first. Adding a changed file replaces it, and adding a folder withdraws the files that
    have left it. `brain-sync forget FILE` takes one back for good.
    """
    if not files and not agent_memory:
        raise InvalidError("Name the files or folders to add, or give --agent-memory.")
    config = Config(endpoint=load_config().endpoint)  # the last sync's scope and filters are for chats
    job = make_job(config, endpoint=endpoint, repository=repository, visibility=visibility)
    if len(job.repositories) > 1 or any(name.endswith("*") for name in job.repositories):
        raise InvalidError("Documents go to one repository. Give --repository once, and in full.")
    run = Publish(
        job,
        yes=yes,
        as_json=as_json,
        list_sessions=True,
        list_redactions=list_redactions,
        output=output and output.expanduser(),
        republish=republish,
        documents=Selection(tuple(files or ()), Path.cwd() if agent_memory else None),
    )
    if dry_run:
        run.dry_run()
    else:
        run.run()
