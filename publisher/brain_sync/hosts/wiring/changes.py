"""Planning a change to one host's file, and then making it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from brain_sync.config import editing_config, load_config
from brain_sync.format.errors import BrainError
from brain_sync.hosts.hook_state import forget_runs
from brain_sync.hosts.wiring.catalog import Host
from brain_sync.hosts.wiring.documents import Document
from brain_sync.hosts.wiring.entries import Entry, Link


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
        yield Change(host, "has Brain's plugin, which brings its own server and hooks")
        return
    for path, entries in _by_file(host).items():
        document = _read(entries)
        if not (due := [entry for entry in entries if not entry.is_current(document, link)]):
            yield Change(host, f"already has the {_labels(entries)}")
            continue
        _added(due, document, link)  # so that an edit that cannot be proven is refused in the plan
        verb = "replace" if any(entry.found(document) for entry in due) else "add"
        yield Change(host, f"{verb} the {_labels(due)} in {path}", partial(_wire, host, due, link))


def _unwiring(host: Host) -> Iterator[Change]:
    originals = load_config().originals
    for path, entries in _by_file(host).items():
        if str(path) in originals:
            _unwired(entries, originals[str(path)])  # as above
            yield Change(host, f"take the {_labels(entries)} out of {path}", partial(_unwire, entries))


def _by_file(host: Host) -> dict[Path, list[Entry]]:
    files = defaultdict(list)
    for entry in host.entries:
        files[entry.path].append(entry)
    return files


def _labels(entries: list[Entry]) -> str:
    return " and ".join(entry.label for entry in entries)


def _read(entries: list[Entry]) -> Document:
    return Document.read(entries[0].path, entries[0].syntax)


def _added(entries: list[Entry], document: Document, link: Link) -> Document:
    for entry in entries:
        document = entry.added(document, link)
    return document


def _removed(entries: list[Entry], document: Document, original: Document) -> Document:
    for entry in entries:
        document = entry.removed(document, original)
    return document


def _wire(host: Host, entries: list[Entry], link: Link) -> None:
    document = _read(entries)  # again: the host may have written since the plan
    wired = _added(entries, document, link)
    backup = document.back_up()
    with editing_config() as config:
        config.originals.setdefault(str(document.path), backup)
    wired.write(over=document)
    forget_runs(host.key)


def _unwire(entries: list[Entry]) -> None:
    path = entries[0].path
    if path.exists():
        document = _read(entries)
        if result := _unwired(entries, load_config().originals[str(path)]):
            result.write(over=document)
        else:
            path.resolve().unlink()
    with editing_config() as config:
        del config.originals[str(path)]


def _unwired(entries: list[Entry], backup: str) -> Document | None:
    """The file as it was, byte for byte, unless more than Brain's entries has changed since: that is kept.

    None if there was no file.
    """
    document = _read(entries)
    empty = replace(document, content="")
    original = Document.read(Path(backup), document.syntax) if backup else empty
    is_backup_lost = bool(backup) and not original.path.exists()
    if is_backup_lost or not _removed(entries, document, empty).reads_like(
        _removed(entries, original, empty)
    ):
        return _removed(entries, document, original)
    return replace(document, content=original.content) if backup else None
