"""The server's half of a sync: what is missing, taking an archive, and noting the success."""

import shutil
from functools import partial
from pathlib import Path

from brain_server.access.caller import Caller
from brain_server.child import Child
from brain_server.search.following.follower import Follower
from brain_server.services.censor import Censor
from brain_server.services.ingester import Ingester, archive_limits, check_scope
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.merging import SessionState
from brain_server.store.rights import UNLIMITED, Rights
from brain_server.store.sessions import Sessions
from brain_sync.format import protocol, times
from brain_sync.format.archive import open_archive
from brain_sync.format.errors import InvalidError, RefusedError
from brain_sync.format.replies import Access
from brain_sync.format.repositories import LOCAL, Scope, repository_name
from brain_sync.format.sessions import DOCUMENT
from brain_sync.format.text import one_line
from brain_sync.version import __version__

_LONGEST_MACHINE_NAME = 100
_CLOCK_SLACK = times.HOUR


def access_of(settings: Settings, caller: Caller, scope: Scope | None = None) -> Access:
    """`scope` is what this caller may be told of the repositories that this Brain takes."""
    return Access(
        actor=caller.actor,
        name=caller.name,
        access_level=caller.level,
        allowed_repositories=list((settings.scope if scope is None else scope).patterns),
        visibility=settings.visibility,
        mode=settings.mode,
    )


class Publishing:
    """Archives are stored by a child process, which `close` ends."""

    def __init__(self, settings: Settings, store: Store, follower: Follower) -> None:
        self._settings = settings
        self._store = store
        self._follower = follower
        self._brain_id = store.log.brain_id()
        self.inbox = settings.inbox_dir
        if self.inbox.exists():  # whatever is there was cut off, and its publisher will send it again
            shutil.rmtree(self.inbox)
        self.inbox.mkdir(mode=0o700)
        self._child = Child(partial(Ingester, settings))

    def hello(self, caller: Caller, readers: dict[str, list[str]]) -> protocol.Hello:
        """What this caller must know to publish. `readers` are those of the restricted repositories."""
        names = self._store.names.limited_to(caller.rights)
        return protocol.Hello(
            version=__version__,
            access=access_of(self._settings, caller, names.scope),
            # Patterns can spell out the very names that they hide, so only those who publish get them.
            redact_patterns=self._settings.redact_patterns if caller.may("append") else [],
            repository_aliases={
                old: new for old, new in names.repositories.renames.items() if names.is_visible(new)
            },
            max_archive_bytes=min(
                self._settings.max_archive_bytes,
                self._settings.max_unpacked_bytes,
                self._settings.max_pending_bytes,
            ),
            max_archive_entries=self._settings.max_archive_entries,
            brain_id=self._brain_id,
            readers=readers,
        )

    def owner(self, caller: Caller, machine: str) -> str:
        """Whose sessions these are: the caller's, or on a personal server a machine's."""
        caller.require("append", "publishing")
        if not machine:
            return caller.actor
        if self._settings.mode != "personal":
            raise RefusedError(
                "--machine works only with a personal Brain. For a team's, name a --repository."
            )
        if len(machine) > _LONGEST_MACHINE_NAME or not machine.isprintable() or not machine.strip():
            raise InvalidError(f"A machine's name is up to {_LONGEST_MACHINE_NAME} printable characters.")
        return self._store.names.people.current(machine.strip())

    def session_states(
        self, owner: str, asked: list[protocol.SessionVersion], rights: Rights
    ) -> list[SessionState]:
        """Whether each version is stored, missing or forgotten."""
        return self._store.merging.limited_to(rights).states(owner, asked)

    def missing_bodies(self, owner: str, digests: list[str], rights: Rights = UNLIMITED) -> list[str]:
        """Those that none of this person's visible sessions holds."""
        try:
            held = self._store.merging.limited_to(rights).held(owner, digests)
        except ValueError:
            raise InvalidError("A body's hash must be SHA-256 in hexadecimal.") from None
        return [digest for digest in digests if digest not in held]

    def stored(self, owner: str, source: str, rights: Rights) -> protocol.StoredSessions:
        """This person's sessions that they may see, or those of them from one source."""
        sessions = Sessions(self._store.database, self._store.names.limited_to(rights))
        listed = [
            protocol.Stored(
                source=session.source,
                uuid=session.uuid,
                repository=session.repository,
                repositories=list(session.audience),
                ended_at=session.ended_at,
                bodies=sessions.digests(session) if session.source == DOCUMENT else [],
            )
            for session in sessions.owned_by(owner, source)
        ]
        return protocol.StoredSessions(listed)

    def close_sessions(self, owner: str, request: protocol.CloseRequest, rights: Rights) -> protocol.Closed:
        """Narrow or withdraw sessions that an earlier sync stored."""
        # Names are not held to the scope: one that is hidden from the caller, or not taken here, only closes more.
        for closing in request.sessions:
            for name in closing.repositories:
                if not name.startswith(LOCAL) and repository_name(name) != name:
                    raise InvalidError(
                        f"{one_line(name, 200)!r} is not a repository's name. Nothing was changed."
                    )
        try:
            return self._store.merging.limited_to(rights).close(owner, request.sessions)
        finally:
            self._follower.wake()

    def mark_forgotten(self, owner: str, forgotten: protocol.ForgottenEntries) -> None:
        self._store.forgetting.mark_entries(owner, forgotten)

    def take(self, owner: str, archive: Path, rights: Rights = UNLIMITED) -> protocol.Uploaded:
        """Check and store an archive. Its scope is checked first, so that a refusal need not queue."""
        with open_archive(archive, archive_limits(self._settings)) as reader:
            check_scope(self._store.names.limited_to(rights), reader.manifest.repositories)
        try:
            return self._child.call(Ingester.ingest, archive, owner, rights)
        finally:
            self._follower.wake()

    def take_branches(self, caller: Caller, report: protocol.BranchReport) -> None:
        """A merge that a wrong clock has dated in the future is left for a later report."""
        caller.require("append", "reporting merged branches")
        repository = self._store.names.limited_to(caller.rights).project(report.repository)
        merged = [merge for merge in report.merged if merge.branch and merge.at <= times.now() + _CLOCK_SLACK]
        censor = Censor(self._settings, self._store)
        censored = censor.branches(protocol.BranchReport(repository, report.default_branch, merged))
        self._store.branches.add(censored, censor.scrubs_known)

    def begin_upload(self, caller: Caller, length: int) -> str:
        """Reserve room within the caller's allowance, and return the upload's id."""
        return self._store.uploads.begin(caller.actor, length, self._settings.max_pending_bytes)

    def renew_upload(self, upload_id: str) -> None:
        self._store.uploads.renew(upload_id)

    def finish_upload(self, upload_id: str, stored: protocol.Uploaded | None) -> None:
        self._store.uploads.finish(upload_id, stored)

    def note_success(self, owner: str, report: protocol.Finished) -> None:
        self._store.uploads.note_success(owner, report.host, report.version)

    def close(self) -> None:
        self._child.close()
