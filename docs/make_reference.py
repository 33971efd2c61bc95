"""Writes reference.md from the code: `uv run python -m docs.make_reference`. A test keeps the two in step."""

import tomllib
from pathlib import Path

import msgspec
import typer

from brain_server import cli as server_cli
from brain_server.api.mcp import TOOLS
from brain_server.cli import evaluate
from brain_server.settings import Settings
from brain_server.tools.toolkit import schema
from brain_sync import cli as sync_cli
from brain_sync.format.text import size

PATH = Path(__file__).with_name("reference.md")
MEANINGS = tomllib.loads(PATH.with_name("arguments.toml").read_text(encoding="utf-8"))

OPENING = """\
# Reference

Made from the code by `uv run python -m docs.make_reference`: [tools](#tools), [commands](#commands), \
[settings](#settings) and [limits](#limits).

## Tools

`/mcp` is stateless streamable HTTP with JSON replies, in the handshake and the 2026-07-28 protocols. A reply stays \
under about 8,000 tokens; where there is more it has `nextCursor`, to pass back as `cursor`. An unknown argument is an \
error that lists the right ones, but `project` and `repository` stand for each other, and a list may be sent as a JSON \
string. `/mcp?tools=core` lists only `search`, `browse`, `read_session`, `checkpoint` and `resume`. \
[continuity.md](continuity.md) explains records, briefings and their signals."""

PUBLISHER_SETTINGS = """\
`brain-sync` reads `BRAIN_MCP_URL` (in place of `--endpoint`) and `BRAIN_TOKEN`. [terminal.md](terminal.md) \
covers the `BRAIN_CHAT_` variables. [sources.md](sources.md) covers \
`brain-sidechat-recorder` and the variables that locate agents' folders."""

FIXED_LIMITS = """\
Fixed: an entry keeps its start and end past 1 MiB, a session lists up to 20,000 files, and a line of an archive is \
up to 8 MiB. `brain-sync` splits its work to fit the server's limits."""


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in line)} |" for line in lines)


def tools():
    for tool in TOOLS.values():
        arguments = schema(tool.arguments)
        keys = ", ".join(f"`{field.encode_name}`" for field in msgspec.structs.fields(tool.reply))
        yield f"### `{tool.name}`\n\n{tool.description}\n\nNeeds `{tool.level}`. Replies with {keys}."
        meanings = MEANINGS["any"] | MEANINGS.get(tool.name, {})
        rows = [
            [
                f"`{name}`" + " (required)" * (name in arguments["required"]),
                kind(field),
                f"`{str(field['default']).lower()}`"
                if field.get("default") not in (None, "", [], (), 0, -1)
                else "",
                meanings[name],
            ]
            for name, field in arguments["properties"].items()
        ]
        if rows:
            yield table(["Argument", "Type", "Default", "Meaning"], rows)


def kind(field):
    if "items" in field:
        return f"list of {kind(field['items'])}"
    return ", ".join(f"`{value}`" for value in field["enum"]) if "enum" in field else field["type"]


def commands(name, command):
    yield f"### `{name}`\n\n{' '.join((command.help or '').split())}"
    rows = [
        [spelling(parameter), parameter.help or ""] for parameter in command.params if not parameter.hidden
    ]
    if rows:
        yield table(["Argument", "Meaning"], rows)
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", subcommand)


def spelling(parameter):
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return f"`{value}`"
    return f"`{', '.join(parameter.opts)}{'' if parameter.is_flag else f' {value}'}`"


def settings(names):
    def default(name):
        value = Settings.model_fields[name].default
        if name.endswith("_bytes"):
            return size(value)
        return f"`{','.join(value) if isinstance(value, list) else value}`" if value else ""

    rows = [
        [f"`BRAIN_{name.upper()}`", default(name), Settings.model_fields[name].description] for name in names
    ]
    return table(["Name", "Default", "Meaning"], rows)


def reference():
    names = list(Settings.model_fields)
    first_limit = names.index("max_request_bytes")
    programs = {"brain-sync": sync_cli.app, "brain": server_cli.app, "brain-eval": evaluate.app}
    blocks = [
        OPENING,
        *tools(),
        "## Commands",
        *(block for name, app in programs.items() for block in commands(name, typer.main.get_command(app))),
        "## Settings",
        "From the environment or `.env`. Lists take commas. A wrong value stops start-up, naming the setting.",
        settings(names[:first_limit]),
        PUBLISHER_SETTINGS,
        "## Limits",
        "Input past one of these is refused, with the limit named. Sizes are set in bytes.",
        settings(names[first_limit:]),
        FIXED_LIMITS,
    ]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PATH.write_text(reference(), encoding="utf-8")
