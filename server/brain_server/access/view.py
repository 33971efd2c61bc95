"""The stored sessions, records and names as one caller sees them."""

from brain_server.access.caller import Caller
from brain_server.store import Store
from brain_server.store.records import Records
from brain_server.store.sessions import Sessions
from brain_server.store.transcripts import Viewer


class View:
    """Cheap to make, so each request makes its own. What the caller may not see is not there."""

    def __init__(self, store: Store, caller: Caller) -> None:
        self.caller = caller
        self.rights = caller.rights
        self.names = store.names.limited_to(caller.rights)
        # On a personal server sessions are filed under machines, which are all the one person's.
        owns_all = caller.may("append" if self.names.is_personal else "admin")
        self.sessions = Sessions(store.database, self.names, Viewer(caller.actor, owns_all))
        self.records = Records(store.database, store.log, self.names)
