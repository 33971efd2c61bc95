"""The `brain-sync` command line."""

from pathlib import Path
from typing import Annotated

import typer

from brain_sync.cli import (
    agents,
    chat,
    code,
    controls,
    documents,
    exclusions,
    forgetting,
    manual,
    records,
    scheduling,
    setup,
    tools,
    transcripts,
)
from brain_sync.cli.options import (
    EndpointOption,
    ExcludeOption,
    JsonOption,
    MapOption,
    RepositoriesOption,
    SinceOption,
    UntilOption,
    VisibilityOption,
    YesOption,
    make_job,
    session_prefix,
)
from brain_sync.cli.publishing import Publish, run_scheduled, watch
from brain_sync.config import Config, load_config
from brain_sync.format.errors import BrainError, InvalidError
from brain_sync.sources import NAMES
from brain_sync.terminal import say
from brain_sync.version import __version__

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(setup.setup, agents.doctor, scheduling.schedule, documents.add),
    *(controls.status, controls.pause, exclusions.exclude, exclusions.maps, forgetting.forget),
    *(manual.manual, tools.search, transcripts.read, tools.resume, tools.recall, tools.context, tools.tried),
    *(records.note, records.checkpoint, code.why, code.blame, tools.digest, tools.about),
    *(chat.ask, chat.distill, agents.hook, agents.mcp),
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def publish(
    context: typer.Context,
    endpoint: EndpointOption = None,
    repository: RepositoriesOption = None,
    machine: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Publish everything to a personal Brain, under this name."),
    ] = None,
    visibility: VisibilityOption = None,
    source: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help=f"One of {', '.join(NAMES)}. Repeatable."),
    ] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    exclude_subagents: Annotated[
        bool, typer.Option("--exclude-subagents", help="Leave subagents out.")
    ] = False,
    exclude_archived: Annotated[
        bool, typer.Option("--exclude-archived", help="Leave archived chats out.")
    ] = False,
    exclude: ExcludeOption = None,
    folder_map: MapOption = None,
    list_sessions: Annotated[
        bool, typer.Option("--list", help="List the sessions by title in the preview.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Preview and write an archive; send nothing.")
    ] = False,
    output: Annotated[Path | None, typer.Option(metavar="ZIP", help="Where the archive is written.")] = None,
    archive: Annotated[Path | None, typer.Option(metavar="ZIP", help="Publish exactly this archive.")] = None,
    yes: YesOption = False,
    keep_watching: Annotated[bool, typer.Option("--watch", help="Keep publishing as chats go on.")] = False,
    delay: Annotated[
        str | None, typer.Option(metavar="TIME", help="Hold new messages back this long, such as 10m.")
    ] = None,
    republish: Annotated[
        bool, typer.Option("--republish", help="Replace sessions, erasing their old text.")
    ] = False,
    as_json: JsonOption = False,
    scheduled: Annotated[
        bool, typer.Option("--scheduled", help="Run what `schedule` saved, as its timer does.")
    ] = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    show: Annotated[
        list[str] | None, typer.Option(metavar="SESSION", help="Print this session as it would be sent.")
    ] = None,
    list_redactions: Annotated[
        bool, typer.Option("--redactions", help="Show each removed secret's line.")
    ] = False,
) -> None:
    """Publish your chats with coding agents to your team's Brain, with secrets removed.

    It shows what would leave this machine, and asks first.
    """
    if context.invoked_subcommand:
        # `brain-sync --endpoint URL forget` means `brain-sync forget --endpoint URL`.
        given = {name: value for name, value in context.params.items() if value}
        context.default_map = {context.invoked_subcommand: given}
        return
    if version:
        say(f"brain-sync {__version__}")
        return
    if scheduled:
        run_scheduled()
        return
    narrowed = (
        source or since or until or exclude_subagents or exclude_archived or exclude or folder_map or delay
    )
    if archive and (narrowed or output or keep_watching):
        raise InvalidError(
            "--archive publishes exactly what the archive holds. Give filters to --dry-run instead."
        )
    if dry_run and keep_watching:
        raise InvalidError("--dry-run sends nothing, so there is nothing to --watch. Drop one of them.")
    config = load_config()
    job = make_job(
        Config(endpoint=config.endpoint) if archive else config,
        endpoint=endpoint,
        repository=repository,
        machine=machine,
        visibility=visibility,
        source=source,
        since=since,
        until=until,
        exclude_subagents=exclude_subagents,
        exclude_archived=exclude_archived,
        exclude=exclude,
        folder_map=folder_map,
        delay=delay,
    )
    run = Publish(
        job,
        yes=yes or machine is not None,
        as_json=as_json,
        list_sessions=list_sessions,
        republish=republish,
        archive=archive and archive.expanduser(),
        output=output and output.expanduser(),
        show=tuple(map(session_prefix, show or ())),
        list_redactions=list_redactions,
    )
    if dry_run:
        run.dry_run()
    elif keep_watching and config.paused:
        raise BrainError("Publishing is paused. Run `brain-sync pause --off` first.")
    elif keep_watching:
        watch(run.run(ongoing=True), as_json=as_json)
    else:
        run.run()
