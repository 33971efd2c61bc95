"""Sessions in the form that an archive holds, for tests that go below the publisher."""

from brain_server.store.bodies import pack
from brain_sync.format.archive import ArchivedSession, SessionLine
from brain_sync.format.sessions import EntryRef, Role, SessionHeader, body_digest, entry_key
from tests.support.servers import WIDGET

START = 1_772_614_800_000  # 2026-03-04T09:00Z


def archived(uuid, turns, *, replace=False, at=START, **header):
    """The session and its texts by digest. A turn is text with roles alternating, or `(role, text)`."""
    refs, texts = [], {}
    for number, turn in enumerate(turns):
        role, text = turn if isinstance(turn, tuple) else (("user", "assistant")[number % 2], turn)
        texts[digest := body_digest(text.encode())] = text.encode()
        refs.append(EntryRef(entry_key(f"{uuid} {number}"), Role(role), at + 1000 * number, digest))
    usual = {
        "source": "claude",
        "repository": WIDGET,
        "started_at": at,
        "ended_at": refs[-1].at,
        "title": uuid,
    }
    return ArchivedSession(
        SessionLine(SessionHeader(uuid=uuid, **usual | header), len(refs), [], replace), refs
    ), texts


def put(store, uuid, turns, owner="ana@example.com", **options):
    session, texts = archived(uuid, turns, **options)
    return store.merging.merge(owner, [session], lambda digest: pack(texts[digest]))
