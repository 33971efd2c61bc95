"""Sessions in the form that an archive holds, for tests that go below the publisher."""

import io

from brain_server.services.staging import Staged
from brain_server.services.unmarked import mark_traffic
from brain_sync.format.archive import ArchivedSession, SessionLine
from brain_sync.format.sessions import EntryRef, Role, SessionHeader, body_digest, entry_key
from tests.support.servers import WIDGET

START = 1_772_614_800_000  # 2026-03-04T09:00Z


def archived(uuid, turns, *, replace=False, at=START, files=(), **header):
    """The session and its texts by digest.

    A turn is text with roles alternating, `(role, text)`, or `(role, text, {other fields of its EntryRef})`.
    """
    refs = []
    texts = {}
    for number, turn in enumerate(turns):
        role, text, *more = turn if isinstance(turn, tuple) else (("user", "assistant")[number % 2], turn)
        texts[digest := body_digest(text.encode())] = text.encode()
        fields = {"key": entry_key(f"{uuid} {number}"), "at": at + 1000 * number} | dict(*more)
        refs.append(EntryRef(role=Role(role), body=digest, **fields))
    usual = {
        "source": "claude",
        "repository": WIDGET,
        "started_at": at,
        "ended_at": refs[-1].at,
        "title": uuid,
    }
    return ArchivedSession(
        SessionLine(SessionHeader(uuid=uuid, **usual | header), len(refs), list(files), replace), refs
    ), texts


def put(store, uuid, turns, owner="ana@example.com", **options):
    """Brain's own traffic is stored whole, as the first release did."""
    session, texts = archived(uuid, turns, **options)
    staged = Staged(io.BytesIO())
    for digest, text in texts.items():
        staged.add(digest, text)
    mark_traffic(session.entries, lambda digest: texts[digest].decode())
    return store.merging.merge(owner, [session], staged.packed)
