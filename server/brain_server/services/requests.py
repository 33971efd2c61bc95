"""The audit, as admins read it."""

from brain_server.access.audit import Audit, as_request, count_requests
from brain_server.access.caller import Caller
from brain_server.access.helpfulness import Helpfulness, helpfulness
from brain_server.paging import fitting, make_cursor, read_cursor
from brain_server.store import Store
from brain_server.store.audit import AuditFilters, AuditRecord, AuditStore, Timing
from brain_sync.format.replies import RequestsReply, RequestStats


class Requests:
    def __init__(self, store: Store, audit: Audit) -> None:
        self._store = store
        self._audit = audit

    def find(
        self, caller: Caller, filters: AuditFilters, limit: int | None = None, before_id: int | None = None
    ) -> list[AuditRecord]:
        return self._readable(caller).find(filters, limit, before_id)

    def slowest(self, caller: Caller, filters: AuditFilters, limit: int) -> RequestsReply:
        found = self._readable(caller).slowest(filters, limit)
        return RequestsReply(requests=list(map(as_request, found)))

    def helpfulness(self, caller: Caller, since: int) -> list[Helpfulness]:
        return helpfulness(self._readable(caller).of_help(since), self._store.names.repositories.current)

    def timings(self, caller: Caller, filters: AuditFilters) -> list[Timing]:
        return self._readable(caller).timings(filters)

    def page(self, caller: Caller, filters: AuditFilters, limit: int, cursor: str = "") -> RequestsReply:
        found = self.find(caller, filters, limit + 1, read_cursor(cursor, 1)[0] if cursor else None)
        shown = fitting(map(as_request, found[:limit]))
        following = make_cursor(found[len(shown) - 1].id) if len(found) > len(shown) else None
        return RequestsReply(requests=shown, next_cursor=following)

    def counts(self, caller: Caller, filters: AuditFilters, limit: int, cursor: str = "") -> RequestStats:
        # The cursor pins the records that are counted, so that later pages keep the first one's order.
        start, before_id = read_cursor(cursor, 2) if cursor else (0, 0)
        found = self.find(caller, filters, None, before_id or None)
        counts = count_requests(found)
        shown = fitting(counts[start : start + limit])
        end = start + len(shown)
        following = make_cursor(end, found[0].id + 1) if end < len(counts) else None
        return RequestStats(total=len(found), requests=shown, next_cursor=following)

    def _readable(self, caller: Caller) -> AuditStore:
        caller.require("admin", "reading the audit")
        self._audit.flush()
        return self._store.audit
