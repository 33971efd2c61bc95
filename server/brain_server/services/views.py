"""Stored things as replies show them."""

from collections.abc import Sequence

from brain_server.access.view import View
from brain_server.links import session_link
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.sessions import StoredEntry, StoredSession
from brain_sync.format import times
from brain_sync.format.replies import Entry, Session


class Views:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._base_url, self.store = settings.base_url, store

    def url(self, session_id: str, seq: int | None = None) -> str:
        return self._base_url + session_link(session_id, seq)

    def sessions(self, stored: Sequence[StoredSession], view: View | None = None) -> list[Session]:
        """With a `view`, a subagent's parent is named only if that shows it."""
        parents = (view or self.store).sessions.parents(stored)
        return [
            Session(
                session_id=session.public_id,
                uuid=session.uuid,
                title=session.title,
                person=session.owner,
                source=session.source,
                repository=session.repository,
                git_branch=session.branch,
                started_at=times.iso(session.started_at),
                ended_at=times.iso(session.ended_at),
                entry_count=session.entry_count,
                is_subagent=session.is_subagent,
                parent_session_id=parents[session.id].public_id if session.id in parents else None,
                url=self.url(session.public_id),
            )
            for session in stored
        ]


def shown_entry(entry: StoredEntry, text: str) -> Entry:
    """The entry with some part of its text."""
    return Entry(
        seq=entry.seq,
        role=entry.role,
        timestamp=times.iso(entry.at),
        text=text,
        tool=entry.tool or None,
        call_seq=entry.answers,
        status=entry.status or None,
        undone=entry.undone,
    )
