"""Planning a change to one host's file, and then making it."""

import shlex
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from brain_sync.config import editing_config, load_config
from brain_sync.format.errors import BrainError
from brain_sync.hosts.program import run_tool
from brain_sync.hosts.wiring.catalog import Host
from brain_sync.hosts.wiring.documents import Document
from brain_sync.hosts.wiring.entries import Entry, Link, ServerEntry


@dataclass(frozen=True)
class Change:
    host: Host
    summary: str
    make: Callable[[], None] | None = None  # None when there is nothing to do, or it cannot be done
    refused: bool = False


def plan_wiring(host: Host, link: Link) -> list[Change]:
    return _planned(host, _wiring(host, link))


def plan_unwiring(host: Host) -> list[Change]:
    return _planned(host, _unwiring(host))


def _planned(host: Host, changes: Iterator[Change]) -> list[Change]:
    """One bad file stops all changes to its host, and none to the others."""
    try:
        return list(changes)
    except (BrainError, OSError) as error:
        return [Change(host, str(error), refused=True)]


def _wiring(host: Host, link: Link) -> Iterator[Change]:
    if host.has_plugin:
        yield Change(host, "has Brain's plugin, which brings its own server and start hook")
        return
    for entry in host.entries:
        document = Document.read(entry.path, entry.syntax)
        if entry.is_current(document, link):
            yield Change(host, f"already has the {entry.label}")
            continue
        verb = "replace" if entry.found(document) else "add"
        own = _own_command(entry, document, link)
        how = f", with `{shlex.join([Path(own[0]).name, *own[1:]])}`" if own else ""
        yield Change(host, f"{verb} the {entry.label} in {entry.path}{how}", partial(_wire, entry, link, own))


def _unwiring(host: Host) -> Iterator[Change]:
    originals = load_config().originals
    for entry in host.entries:
        if str(entry.path) in originals:
            Document.read(entry.path, entry.syntax).get(entry.keys)
            yield Change(host, f"take the {entry.label} out of {entry.path}", partial(_unwire, entry))


def _own_command(entry: Entry, document: Document, link: Link) -> list[str]:
    """Only for a new entry: hosts refuse to overwrite one, or drop the person's own options on it."""
    if isinstance(entry, ServerEntry) and entry.command and not entry.found(document):
        program = shutil.which(entry.command.program)
        return [program, *entry.command.add(link)] if program else []
    return []


def _wire(entry: Entry, link: Link, own: list[str]) -> None:
    document = Document.read(entry.path, entry.syntax)  # again: the host may have written since the plan
    backup = document.back_up()
    with editing_config() as config:
        config.originals.setdefault(str(entry.path), backup)
    if not own:
        entry.added(document, link).write()
        return
    entry.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        run_tool(own)
    except BrainError as error:
        raise BrainError(f"{error} Update or repair that program, and try again.") from None


def _unwire(entry: Entry) -> None:
    """Take Brain out, and keep whatever else has changed since."""
    backup = load_config().originals[str(entry.path)]
    original = Document.read(Path(backup), entry.syntax) if backup else Document(entry.path, entry.syntax)
    document = Document.read(entry.path, entry.syntax)
    if entry.path.exists():
        result = entry.removed(document, original)
        if not result.reads_like(original) or (backup and not original.path.exists()):
            result.write()
        elif backup:
            replace(result, text=original.text).write()
        else:
            entry.path.resolve().unlink()
    with editing_config() as config:
        del config.originals[str(entry.path)]
