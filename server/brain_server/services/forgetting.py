"""Who may take which sessions back, and offboarding, which takes a person's records too."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from brain_server.access.caller import Caller
from brain_server.access.view import View
from brain_server.services.views import Views
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.forgetting import Identity
from brain_server.store.records import StoredRecord
from brain_server.store.rights import UNLIMITED
from brain_server.store.sessions import Filters, StoredSession
from brain_sync.format import times
from brain_sync.format.errors import InvalidError, NotFoundError, RefusedError
from brain_sync.format.protocol import ForgetReply, ForgetRequest, SelectedRecord
from brain_sync.format.replies import Receipt, Session
from brain_sync.format.repositories import repository_name
from brain_sync.format.text import count, one_line

_FORKS_NAMED = 200
_GIST_CHARS = 100


class Forgetting:
    """People can forget what they published in a repository that is hidden from them now, but not read it."""

    def __init__(self, settings: Settings, store: Store, views: Views) -> None:
        self._store = store
        self._views = views
        self._personal = settings.mode == "personal"

    def may_forget(self, caller: Caller, session: StoredSession) -> bool:
        """Only its owner or an admin may."""
        # On a personal server sessions are filed under machines, which are all the one person's.
        return caller.may("admin") or (
            caller.may("append") and (self._personal or session.owner == caller.actor)
        )

    def forget_session(self, caller: Caller, reference: str) -> Receipt:
        """Forget one session and its subagents. The receipt names the forks that still hold some of it."""
        session = self._find(caller, reference)
        family = self._with_subagents(caller, [session])
        forks = self._forks(caller, family)
        self._forget(family)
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
        sessions, records = self._select(caller, request)
        if request.confirmed is not None:
            confirmed = set(request.confirmed)
            sessions = [session for session in sessions if session.public_id in confirmed]
            records = [record for record in records if record.public_id in confirmed]
        family = self._with_subagents(caller, sessions)
        reply = ForgetReply(
            sessions=[
                _session_shown(caller, stored, shown)
                for stored, shown in zip(family, self._views.sessions(family), strict=True)
            ],
            forks=self._forks(caller, family),
            records=[_record_shown(caller, record) for record in records],
        )
        if request.confirmed is not None:
            self._forget(family)
            self._store.records.erase(*records)
        return reply

    def _find(self, caller: Caller, reference: str) -> StoredSession:
        try:
            return View(self._store, caller).sessions.find(reference, caller.actor)
        except NotFoundError:
            hidden = self._store.sessions.own(caller.actor, reference)
            if hidden:
                return hidden
            raise

    def _select(
        self, caller: Caller, request: ForgetRequest
    ) -> tuple[list[StoredSession], list[StoredRecord]]:
        if request.session:
            return [self._find(caller, request.session)], []
        if not (request.repositories or request.since or request.until or request.person):
            raise InvalidError("Name a session, or choose some by repository, date or person.")
        person = self._person(caller, request.person) if request.person else caller.actor
        filters = Filters(
            person="" if self._personal and not request.person else person,
            since=times.parse(request.since, "since") if request.since else None,
            until=times.parse(request.until, "until", end_of_day=True) if request.until else None,
        )
        view = View(self._store, replace(caller, rights=UNLIMITED) if person == caller.actor else caller)
        repositories = self._repositories(caller, request.repositories)
        sessions = view.sessions.browse(filters, None)
        if filters.person:
            sessions = [session for session in sessions if session.owner == person]
        records = []
        if request.person and (person == caller.actor or caller.may("admin")):
            records = [
                record
                for record in self._store.records.by_author(person, None)
                if view.rights.allows_all(record.audience)
                and (filters.since or 0) <= record.recorded_at <= (filters.until or times.LATEST)
            ]
        if request.repositories:
            sessions = [session for session in sessions if session.repository in repositories]
            records = [record for record in records if record.project in repositories]
        return sessions, records

    def _person(self, caller: Caller, typed: str) -> str:
        """A login in any case, or its part before `@`. Somebody may have left only records."""
        names = self._store.names
        wanted = typed.strip().lower()
        known = {caller.actor, *names.people.renames}
        if caller.may("admin") or self._personal:
            known |= self._store.records.authors() | {
                tally.name for tally in self._store.sessions.tallies("owner")
            }
        named = [name for name in known if name.lower() == wanted]
        named = named or [name for name in known if name.lower().partition("@")[0] == wanted]
        people = sorted(set(map(names.people.current, named))) or [wanted]
        if not (caller.may("admin") or self._personal or people == [caller.actor]):
            raise RefusedError("Only that person or an admin can forget what they published.")
        if len(people) > 1:
            raise InvalidError(f"{typed!r} could be {' or '.join(people)}. Give the whole login.")
        return people[0]

    def _repositories(self, caller: Caller, typed: Sequence[str]) -> set[str]:
        """A hidden one must be named in full."""
        names = View(self._store, caller).names
        matching = [name for spelling in typed for name in names.repositories_matching(spelling)]
        return set(map(names.repositories.current, [*matching, *filter(None, map(repository_name, typed))]))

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

    def _forks(self, caller: Caller, sessions: Sequence[StoredSession]) -> list[str]:
        holders = self._store.forgetting.holding_copies({session.id for session in sessions})
        forks = self._store.sessions.by_ids(holders)
        return sorted(
            fork.public_id
            for fork in forks.values()
            if fork.owner == caller.actor or caller.rights.allows_all(fork.audience)
        )

    def _forget(self, sessions: Sequence[StoredSession]) -> None:
        identities = [Identity(session.owner, session.source, session.uuid) for session in sessions]
        self._store.forgetting.forget(identities)


def _session_shown(caller: Caller, stored: StoredSession, session: Session) -> Session:
    if caller.rights.allows_all(stored.audience):
        return session
    return msgspec.structs.replace(session, title="", repository="", git_branch="", url="")


def _record_shown(caller: Caller, record: StoredRecord) -> SelectedRecord:
    is_visible = caller.rights.allows_all(record.audience)
    may_read = is_visible and (record.author == caller.actor or not record.is_private)
    return SelectedRecord(
        record_id=record.public_id,
        kind=record.kind,
        author=record.author,
        project=record.project if is_visible else "",
        recorded_at=times.iso(record.recorded_at),
        gist=one_line(record.content.text or record.content.task, _GIST_CHARS) if may_read else "",
    )
