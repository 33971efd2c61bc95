"""The stored sessions and names as one caller sees them."""

from brain_server.access.caller import Caller
from brain_server.store import Store
from brain_server.store.sessions import Sessions


class View:
    """Cheap to make, so each request makes its own. What the caller may not see is not there."""

    def __init__(self, store: Store, caller: Caller) -> None:
        self.caller, self.rights = caller, caller.rights
        self.names = store.names.limited_to(caller.rights)
        self.sessions = Sessions(store.database, self.names)
