"""Sessions' titles, which are cut to length and so can end in half of a secret that no rule knows."""

import re

from brain_server.store.scrubbed import MARK

_CUT_AT_MARK = re.compile(r"\[REDACTED:[\w-]{1,60}\]…\Z")
_TAIL_CHARS = 12
_SOURCE_CHARS = 100_000  # a publisher looks no further into an entry for a title


def is_cut(title: str) -> bool:
    """Whether it was cut to length."""
    return title.endswith("…")


def title_after(stored: str, offered: str) -> str:
    """A title that ends where a secret was taken out does not give way to one that may hold part of it."""
    if _CUT_AT_MARK.search(stored) and is_cut(offered):
        return stored
    return offered or stored


def without_cut_secret(title: str, before: str, after: str) -> str:
    """The title, less any ending that was taken out of an entry as its text went from `before` to `after`."""
    if not is_cut(title):
        return title
    kept = title[:-1]
    before = " ".join(before[:_SOURCE_CHARS].split())
    after = " ".join(after[:_SOURCE_CHARS].split())
    if kept[-_TAIL_CHARS:] not in before or kept[-_TAIL_CHARS:] in after:
        return title
    while kept and (len(kept) < _TAIL_CHARS or kept[-_TAIL_CHARS:] not in after):
        kept = kept[:-1]
        if after.startswith(kept):
            break
    return f"{kept}{MARK}…"
