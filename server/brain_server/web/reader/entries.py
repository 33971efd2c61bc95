"""Entries as a page shows them. Their size and cost are bounded, whatever they hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import thread_time

from markupsafe import Markup

from brain_server.store.sessions import StoredEntry, StoredSession
from brain_server.web.markdown import rendered, without_bold, without_marks
from brain_server.web.marking import UNMARKED, Marker, shown_text, with_landing
from brain_server.web.reader import kinds
from brain_server.web.reader.diffs import Diff, diffs
from brain_sync.format.edits import Edit
from brain_sync.format.paths import same_file
from brain_sync.format.sessions import Role
from brain_sync.format.text import one_line

_PAGE_CHARS = 200_000  # for the conversation, and as much again for what is folded
_MESSAGE_CHARS = 20_000
_STEP_CHARS = 4_000
_LINKED_CHARS = 40_000  # for the entry that the reader came to see
_MOST_FILES = 200  # of one patch
_PREVIEW_CHARS = 140
# Of CPU, for Markdown and diffs. After them, text is shown plain.
_PAGE_SECONDS = 0.6
ENTRY_SECONDS = 0.15

# The argument that says most about a call, in order of preference.
_FILE_ARGUMENTS = ("file_path", "filePath", "target_file", "notebook_path", "path")
_ARGUMENTS = (
    "command",
    "cmd",
    "pattern",
    "query",
    "url",
    *_FILE_ARGUMENTS,
    "subject",
    "description",
    "prompt",
)


@dataclass(frozen=True)
class Focus:
    """What the reader came to see."""

    seq: int | None = None
    words: Marker = UNMARKED  # finds the place within that entry
    file: str = ""  # or the place is this file, among those that the entry changes


@dataclass
class Shown:
    seq: int
    role: Role
    at: int
    tool: str
    answers: int | None
    status: str
    speaker: str
    preview: str
    text: str  # as much as is shown
    is_cut: bool
    is_linked: bool
    is_message: bool
    is_markdown: bool
    is_only_edits: bool
    is_undone: bool
    edits: Sequence[Edit]
    html: Markup = field(default_factory=Markup)  # of the text
    diffs: list[tuple[Diff, Markup]] = field(default_factory=list)  # each with the HTML of its lines
    added: int = 0
    removed: int = 0
    deleted_files: int = 0
    unlisted_files: int = 0
    has_landing: bool = False  # the place that the reader came to see is within `html` or `diffs`
    landing_diff: Diff | None = None  # or it is the head of this one


def shown(entry: StoredEntry, session: StoredSession, focus: Focus) -> Shown:
    """Still to be laid out, together with the rest of its page."""
    text = kinds.body_of(entry)
    is_linked = entry.seq == focus.seq
    is_message = kinds.is_message(entry, session)
    is_markdown = kinds.is_markdown(entry, session)
    # A result lists its changes in its own text, so it needs a diff only when a link leads to one.
    edits = entry.edits if entry.role is Role.TOOL_CALL or (is_linked and focus.file) else ()
    room = _MESSAGE_CHARS if is_message or edits else _STEP_CHARS
    start = 0
    if is_linked:
        room = _LINKED_CHARS
        start = _start_of_part(text, focus.words, is_markdown)
    return Shown(
        seq=entry.seq,
        role=entry.role,
        at=entry.at,
        tool=entry.tool,
        answers=entry.answers,
        status=entry.status,
        speaker=kinds.speaker_of(entry, session),
        preview=_preview(entry, text, is_markdown),
        text=("…" if start else "") + text[start : start + room],
        is_cut=len(text) > room,
        is_linked=is_linked,
        is_message=is_message,
        is_markdown=is_markdown,
        is_only_edits=kinds.is_only_edits(entry),
        is_undone=entry.undone,
        edits=edits,
    )


def lay_out(entries: Sequence[Shown], marked: Marker, focus: Focus) -> None:
    """Share out the page's room and time. What the reader came for goes first, then the conversation."""
    for is_message in (True, False):
        _shorten([entry for entry in entries if entry.is_message == is_message and not entry.is_linked])
    page_deadline = thread_time() + _PAGE_SECONDS
    for entry in sorted(entries, key=lambda entry: (not entry.is_linked, not entry.is_message)):
        deadline = min(page_deadline, thread_time() + ENTRY_SECONDS)
        if entry.is_markdown:
            entry.html = marked(rendered(entry.text, deadline, reflow=entry.speaker == kinds.SECTION))
        elif not entry.is_only_edits:
            entry.html = marked(entry.text)
        if entry.edits:
            _add_diffs(entry, deadline, marked, focus if entry.is_linked else Focus())
        if entry.is_linked and not entry.landing_diff:
            _add_landing(entry, focus.words)


def file_label(path: str, segments: int = 3) -> str:
    """The end of a path."""
    return "/".join(path.replace("\\", "/").split("/")[-segments:])


def description_of(call: str) -> str:
    """What an agent says that a call is for."""
    return one_line(_arguments(call).get("description", ""), _PREVIEW_CHARS)


def _start_of_part(text: str, words: Marker, is_markdown: bool) -> int:
    """Where to begin showing a text, so that the words are within what is shown."""
    if len(text) <= _LINKED_CHARS:
        return 0
    first = words.first(text)
    if first < 0 and is_markdown:  # taking the marks out moves the words back a little, and never forward
        first = words.first(without_marks(text).replace("`", ""))
    margin = _LINKED_CHARS // 10
    return first - margin if first > _LINKED_CHARS // 2 else 0


def _preview(entry: StoredEntry, text: str, is_markdown: bool) -> str:
    if is_markdown:
        text = without_marks(text[:1000])
    elif entry.role is Role.TOOL_CALL and entry.edits:
        paths = list(dict.fromkeys(edit.path for edit in entry.edits))
        text = file_label(paths[0])
        if len(paths) > 1:
            text = f"{len(paths)} files: {', '.join(file_label(path, 1) for path in paths[:20])}"
    elif entry.role is Role.TOOL_CALL:
        text = entry.command or _main_argument(text)
    else:
        text = without_bold(text[:1000])
    return one_line(text, _PREVIEW_CHARS)


def _arguments(text: str) -> dict[str, str]:
    """The first line of the first few. Further down, a value's own text could pass for one."""
    lines = reversed(text[:2000].split("\n")[:6])
    return {name: value for name, _, value in (line.partition(": ") for line in lines)}


def _main_argument(text: str) -> str:
    arguments = _arguments(text)
    for name in _ARGUMENTS:
        value = arguments.get(name)
        if value:
            return file_label(value) if name in _FILE_ARGUMENTS else value
    return text


def _fair_shares(sizes: Sequence[int], room: int) -> list[int]:
    """How much of each fits, if the largest, and only those, are cut."""
    shares = list(sizes)
    smallest_first = sorted(range(len(sizes)), key=sizes.__getitem__)
    for position, index in enumerate(smallest_first):
        shares[index] = min(sizes[index], room // (len(sizes) - position))
        room -= shares[index]
    return shares


def _shorten(entries: list[Shown]) -> None:
    shares = _fair_shares([len(entry.text) for entry in entries], _PAGE_CHARS)
    for entry, share in zip(entries, shares, strict=True):
        if len(entry.text) > share:
            entry.text = entry.text[:share]
            entry.is_cut = True


def _add_diffs(entry: Shown, deadline: float, marked: Marker, focus: Focus) -> None:
    """Every file is named. Their lines share twice the room of the call's text, which a real diff never needs."""
    found = diffs(entry.edits, deadline, whole=entry.is_linked)
    entry.added = sum(diff.added for diff in found)
    entry.removed = sum(diff.removed for diff in found)
    entry.deleted_files = sum(diff.is_deletion for diff in found)
    entry.landing_diff = _diff_of(focus.file, found)
    wanted = entry.landing_diff or next((diff for diff in found if _line_with(diff, focus.words) >= 0), None)
    listed = [diff for position, diff in enumerate(found) if position < _MOST_FILES or diff is wanted]
    entry.unlisted_files = len(found) - len(listed)

    if wanted:
        wanted.keep(_LINKED_CHARS, max(_line_with(wanted, focus.words) - 10, 0))
    others = [diff for diff in listed if diff is not wanted]
    room = 2 * max(len(entry.text), _STEP_CHARS // 4)
    for diff, share in zip(others, _fair_shares([diff.size for diff in others], room), strict=True):
        diff.keep(share)
    entry.diffs = [(diff, marked(diff.html)) for diff in listed]
    is_text_cut = entry.is_cut and not entry.is_only_edits
    entry.is_cut = is_text_cut or bool(entry.unlisted_files) or any(diff.left_out for diff in listed)


def _diff_of(file: str, found: list[Diff]) -> Diff | None:
    """A path may be stored whole in one place, and from the repository's root in the other."""
    alike = [diff for diff in found if file and same_file(file, diff.path)]
    return min(alike, key=lambda diff: abs(len(diff.path) - len(file)), default=None)


def _line_with(diff: Diff, words: Marker) -> int:
    """The index of the line on which the words begin, or -1."""
    if words is UNMARKED:
        return -1
    text = shown_text(diff.html)
    start = words.first(text)
    return text.count("\n", 0, start) if start >= 0 else -1


def _add_landing(entry: Shown, words: Marker) -> None:
    landed = with_landing(entry.html, words)
    if landed:
        entry.html = landed
        entry.has_landing = True
        return
    for position, (diff, lines) in enumerate(entry.diffs):
        landed = with_landing(lines, words)
        if landed:
            entry.diffs[position] = (diff, landed)
            entry.has_landing = True
            return
        if words.first(diff.path) >= 0:
            entry.landing_diff = diff
            return
