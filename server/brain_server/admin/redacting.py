"""Applying today's redaction rules to what was stored under earlier ones."""

from brain_server.admin.erasure import await_rebuild, purge, request_rebuild
from brain_server.services.censor import Censor
from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.scrubbing import Found, Scrubbing


class Redacting:
    """Brain's own rules and the team's patterns, as this server has them now."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._censor = Censor(settings, store)
        self._scrubbing = Scrubbing(store, self._censor.text)

    def find(self) -> Found:
        """What the rules would change."""
        return self._scrubbing.find()

    def apply(self, found: Found) -> None:
        """Rewrite it, and note which rules the sessions have now been through."""
        self._scrubbing.remove(found)
        if not found.unreadable_bodies:
            self._scrubbing.stamp(found, self._censor.redactor_version)

    def erase_traces(self) -> None:
        """The secrets are not known here, so the files cannot be searched for them, and are written anew."""
        position = request_rebuild(self._store)
        purge(self._store)
        if not self._settings.database_url:
            self._store.database.rebuild_file()
            self._store.audit.database.rebuild_file()
            purge(self._store)
        await_rebuild(self._settings, position)
