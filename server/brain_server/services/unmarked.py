"""Brain's own traffic in what earlier releases stored. Their archives, and the first one's exports, mark none."""

from collections.abc import Callable, Sequence

from brain_sync.format.bodies import text_of
from brain_sync.format.sessions import EntryRef
from brain_sync.format.traffic import Traffic, has_signs


def mark_traffic(entries: Sequence[EntryRef], read_body: Callable[[str], str]) -> None:
    """Set `is_traffic` on those of one session's entries that are, so that only its owner reads them."""
    telling: dict[str, str] = {}
    for digest in {ref.body for ref in entries}:
        text = text_of(read_body(digest))
        if has_signs(text):
            telling[digest] = text

    traffic = Traffic()
    for ref in entries:
        traffic.learn(ref.role, ref.tool, telling.get(ref.body, ""))
    for ref in entries:
        ref.is_traffic |= traffic.includes(ref.role, ref.tool, telling.get(ref.body, ""), ref.call)
