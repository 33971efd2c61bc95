"""Design notes and runbooks, each published as a session whose entries are its sections."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import structs

from brain_sync.client.projects import project_for
from brain_sync.config import Config, Job
from brain_sync.format import times
from brain_sync.format.errors import BrainError, InvalidError, LimitError
from brain_sync.format.protocol import Hello
from brain_sync.format.redaction import Redactor
from brain_sync.format.repositories import LOCAL
from brain_sync.format.sessions import DOCUMENT, MAX_ENTRY_BYTES, Role
from brain_sync.format.text import size
from brain_sync.publish.checkouts import Checkout, checkout_root, git, read_checkout
from brain_sync.publish.exclusions import leave_out_excluded
from brain_sync.publish.plan import Plan, Planned, filed
from brain_sync.publish.preparing import Cutoff, Preparer
from brain_sync.publish.spool import SpoolWriter
from brain_sync.sources.base import Chat, Entry

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc")  # what is taken from a folder
MAX_DOCUMENT_BYTES = MAX_ENTRY_BYTES

_VERSION = 1  # raise it when a file would be cut differently
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+\S")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")
_FENCE = re.compile(r"\s*(`{3,}+(?![^`]*`)|~{3,})")
_FRONT_MATTER = re.compile(r"---\n.*?\n---(?:\n|\Z)", re.DOTALL)
_BINARY = re.compile(r"[\x00-\x06\x0e-\x19]")


def plan_documents(paths: Sequence[Path], job: Job, config: Config, hello: Hello | None, spool: Path) -> Plan:
    """A file that was named must be fit to publish. One that was found in a folder is reported and skipped."""
    preparer = Preparer(Redactor(hello.redact_patterns if hello else ()), SpoolWriter(spool), Cutoff())
    plan, checkouts, documents = Plan(), _Checkouts(), dict[str, Planned]()
    for named in map(_absolute, paths):
        for path in _files_in(named) if named.is_dir() else [named]:
            try:
                text = _read(path)
            except BrainError as error:
                if path == named:
                    raise
                plan.unreadable[str(path)] = str(error).removeprefix(f"{path} ")
                continue
            checkout = checkouts.of(path) or Checkout(str(named.parent))
            document = _planned(path, text, checkout, _repository(checkout, job, hello), preparer)
            documents[document.header.uuid] = document
    preparer.spool.flush()
    plan.sessions = list(documents.values())
    leave_out_excluded(plan, config)
    return plan


def document_id(spelling: str) -> str | None:
    """The id under which `add` publishes a file, which need no longer exist. None if this is not a path."""
    path = _absolute(Path(spelling))
    if not (path.is_file() or path.suffix.lower() in SUFFIXES):
        return None
    return _id(path, _Checkouts().of(path))


def sections(text: str) -> Iterator[str]:
    """The text cut before each heading. A `#` in a block of code or in front matter is a comment."""
    front = found[0] if (found := _FRONT_MATTER.match(text)) else ""
    lines = text[len(front) :].split("\n")
    cuts, fence = [0], ""
    for number, line in enumerate(lines):
        mark = found[1] if (found := _FENCE.match(line)) else ""
        if fence:
            fence = "" if mark.startswith(fence) and mark == line.strip() else fence
        elif mark:
            fence = mark
        elif _HEADING.match(line) or _is_underlined(lines, number):
            cuts.append(number)
    pieces = ["\n".join(lines[start:end]) for start, end in zip(cuts, [*cuts[1:], None], strict=True)]
    pieces[0] = front + pieces[0]
    return (piece.strip() for piece in pieces if piece.strip())


def _is_underlined(lines: list[str], number: int) -> bool:
    stands_alone = lines[number].strip() and (number == 0 or not lines[number - 1].strip())
    return bool(stands_alone and number + 1 < len(lines) and _UNDERLINE.fullmatch(lines[number + 1]))


class _Checkouts(dict[str, Checkout]):
    def of(self, path: Path) -> Checkout | None:
        root = checkout_root(str(path.parent))
        if root and root not in self:
            self[root] = read_checkout(root)
        return self[root] if root else None


def _absolute(path: Path) -> Path:
    """A link to a file keeps its own name and place."""
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _files_in(folder: Path) -> list[Path]:
    """Not what Git ignores, what is hidden, or what a link leads to, as those may be private."""
    if checkout_root(str(folder)):
        names = git(str(folder), "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
        found = {folder / name for name in names}
    else:
        found = set(folder.rglob("*"))
    files = sorted(
        path
        for path in found
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
        and not path.is_symlink()
    )
    if not files:
        raise InvalidError(
            f"{folder} holds no {', '.join(SUFFIXES)} file that is neither hidden nor ignored by Git. "
            "Name any other text file itself."
        )
    return files


def _read(path: Path) -> str:
    if not path.is_file():
        raise InvalidError(f"{path} is not a file or a folder. Check the path.")
    if (length := path.stat().st_size) > MAX_DOCUMENT_BYTES:
        raise LimitError(
            f"{path} is too large: {size(length)}, and a document's limit is {size(MAX_DOCUMENT_BYTES)}. Split it."
        )
    not_text = InvalidError(
        f"{path} is binary, or text that is not UTF-8. Save it as UTF-8 Markdown or text."
    )
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise not_text from None
    except OSError as error:
        raise InvalidError(f"{path} cannot be read: {error.strerror}.") from None
    if _BINARY.search(text) or text.startswith("%PDF-"):
        raise not_text
    if not text.strip():
        raise InvalidError(f"{path} is empty. `brain-sync forget` takes back what it held before.")
    return text


def _repository(checkout: Checkout, job: Job, hello: Hello | None) -> str:
    if job.repositories:
        return job.repositories[0]
    remotes = (*checkout.origin, *checkout.upstream)
    if hello:
        return project_for(remotes, checkout.root, hello)
    return remotes[0] if remotes else LOCAL + checkout.root


def _id(path: Path, checkout: Checkout | None) -> str:
    """The same in every clone and worktree, so that a change made in any of them replaces the old text."""
    name = str(path)
    if checkout and checkout.main:
        name = f"{next(iter(checkout.origin), checkout.main)} {path.relative_to(checkout.root).as_posix()}"
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:32]


def _planned(path: Path, text: str, checkout: Checkout, repository: str, preparer: Preparer) -> Planned:
    entries = (Entry(Role.SUMMARY, section, id=str(number)) for number, section in enumerate(sections(text)))
    # It is dated afterwards, so that its version does not change when the file is only touched.
    chat = Chat(_id(path, checkout), None, events=entries, started_at=1, ended_at=1)
    measure, spooled, _ = preparer.prepare(chat, DOCUMENT, _VERSION)
    assert measure  # the text is not blank
    changed_at = min(max(path.stat().st_mtime_ns // 1_000_000, 1), times.now())
    title = preparer.texts.label(path.relative_to(checkout.root).as_posix())
    header = structs.replace(measure.header, title=title, started_at=changed_at, ended_at=changed_at)
    return Planned(
        filed(header, repository),
        measure.entries,
        measure.bytes,
        measure.secrets,
        folder=str(path),
        spooled=spooled,
    )
