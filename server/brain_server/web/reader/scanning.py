"""Walking through a session as it happened, a few entries at a time, since one entry can be 1 MiB.

An entry that a newer reader found late has a high `seq` but belongs earlier. So pages are cut by where
entries belong, and a link to one stays good as its session grows.
"""

from collections.abc import Collection, Iterator

from brain_server.store.sessions import Sessions, StoredEntry, StoredSession
from brain_sync.format.sessions import Role

PAGE_ENTRIES = 200

_BATCH = 100


def scan(
    sessions: Sessions,
    session: StoredSession,
    roles: Collection[Role] | None = None,
    start: int | None = None,
    *,
    backwards: bool = False,
) -> Iterator[StoredEntry]:
    """From the entry whose `seq` is `start`, or else from the session's edge."""
    while True:
        batch = sessions.transcript(session.id, start, _BATCH + 1, roles, backwards=backwards)
        yield from batch[:_BATCH]
        if len(batch) <= _BATCH:
            return
        start = batch[-1].seq


def page_of(entry: StoredEntry) -> int:
    return max(entry.order[0], 0) // PAGE_ENTRIES + 1


def last_page(sessions: Sessions, session: StoredSession) -> int:
    return max(map(page_of, sessions.transcript(session.id, None, 1, backwards=True)), default=1)


def start_of(sessions: Sessions, session: StoredSession, page: int) -> int | None:
    """The `seq` of a page's first entry. The first page starts at the session's edge."""
    if page <= 1:
        return None
    seqs = range((page - 1) * PAGE_ENTRIES, session.entry_count)
    entries = (entry for seq in seqs for entry in sessions.entries(session.id, seq, 1))
    return next((entry.seq for entry in entries if entry.follows is None), None)
