"""Who may take which sessions back."""

from collections.abc import Sequence
from dataclasses import replace

from brain_server.access.caller import Caller
from brain_server.services.views import Views
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.forgetting import Identity
from brain_server.store.sessions import Filters, StoredSession
from brain_sync.format import times
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.protocol import ForgetReply, ForgetRequest
from brain_sync.format.replies import Receipt
from brain_sync.format.text import count

_FORKS_NAMED = 200


class Forgetting:
    def __init__(self, settings: Settings, store: Store, views: Views) -> None:
        self._store, self._views, self._personal = store, views, settings.mode == "personal"

    def may_forget(self, caller: Caller, session: StoredSession) -> bool:
        # On a personal server sessions are filed under machines, which are all the one person's.
        return caller.may("admin") or (
            caller.may("append") and (self._personal or session.owner == caller.actor)
        )

    def forget_session(self, caller: Caller, reference: str) -> Receipt:
        session = self._store.sessions.find(reference, caller.actor)
        family = self._with_subagents(caller, [session])
        forks = self._forget(family)
        note = (
            f"Hidden now, with {count(len(family) - 1, 'subagent')}, and erased within the hour. "
            "No sync will bring it back. Backups and exports already made still hold it."
        )
        if forks:
            note += f" {count(len(forks), 'fork')} of it still hold some of its text: forget those too if need be."
        return Receipt(
            outcome="forgotten", session_id=session.public_id, forks=forks[:_FORKS_NAMED], note=note
        )

    def forget_many(self, caller: Caller, request: ForgetRequest) -> ForgetReply:
        """Preview a selection, or forget the part of it that was confirmed."""
        caller.require("append", "forgetting")
        selected = self._select(caller, request)
        if request.confirmed is not None:
            confirmed = set(request.confirmed)
            selected = [session for session in selected if session.public_id in confirmed]
        family = self._with_subagents(caller, selected)
        sessions = self._views.sessions(family)
        if request.confirmed is None:
            return ForgetReply(sessions=sessions, forks=self._store.forgetting.forks(s.id for s in family))
        return ForgetReply(sessions=sessions, forks=self._forget(family))

    def _select(self, caller: Caller, request: ForgetRequest) -> list[StoredSession]:
        if request.session:
            return [self._store.sessions.find(request.session, caller.actor)]
        if not (request.repositories or request.since or request.until or request.person):
            raise InvalidError("Name a session, or choose some by repository, date or person.")
        filters = Filters(
            person=request.person or ("" if self._personal else caller.actor),
            since=times.parse(request.since, "since") if request.since else None,
            until=times.parse(request.until, "until", end_of_day=True) if request.until else None,
        )
        each = [replace(filters, repository=repository) for repository in request.repositories] or [filters]
        found = [session for filters in each for session in self._store.sessions.browse(filters, None)]
        if not request.person and not self._personal:
            return [session for session in found if session.owner == caller.actor]
        if len(people := sorted({session.owner for session in found})) > 1 and request.person:
            raise InvalidError(f"{request.person!r} could be {' or '.join(people)}. Give the whole login.")
        return found

    def _with_subagents(self, caller: Caller, sessions: Sequence[StoredSession]) -> list[StoredSession]:
        family: dict[int, StoredSession] = {}
        waiting = list(reversed(sessions))
        while waiting:
            session = waiting.pop()
            if not self.may_forget(caller, session):
                raise RefusedError(
                    f"Only {session.owner}, who published it, or an admin can forget a session."
                )
            if session.id not in family:
                family[session.id] = session
                waiting += self._store.sessions.subagents(session)
        return list(family.values())

    def _forget(self, sessions: Sequence[StoredSession]) -> list[str]:
        forks = self._store.forgetting.forks(session.id for session in sessions)
        self._store.forgetting.forget([Identity(s.owner, s.source, s.uuid) for s in sessions])
        return forks
