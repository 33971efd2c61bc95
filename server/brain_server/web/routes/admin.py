"""For admins: traffic, the audit, and the state of the index and of publishing."""

from collections import defaultdict

from fastapi import APIRouter, Response

from brain_server.store.audit import AuditFilters, Timing
from brain_server.web import charts
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Visiting
from brain_sync.format import times
from brain_sync.format.errors import InvalidError

router = APIRouter(route_class=PageRoute)

_PERIODS = {"day": (times.HOUR, 24), "week": (6 * times.HOUR, 28), "month": (times.DAY, 30)}
_AUDITED, _UPLOADS, _RECORDS = 50, 30, 30


@router.get("/admin")
def traffic(visitor: Visiting) -> Response:
    period = visitor.text("period") or "day"
    if period not in _PERIODS:
        raise InvalidError(f"period must be one of: {', '.join(_PERIODS)}.")
    window = charts.Window(times.now(), *_PERIODS[period])
    filters = AuditFilters(name=visitor.text("name"), since=window.since)
    timings = visitor.services.audit_timings(filters)
    by_name: dict[str, list[Timing]] = defaultdict(list)
    for timing in timings:
        by_name[timing.name].append(timing)
    loads = [(name, charts.Load.of(group)) for name, group in by_name.items()]
    return visitor.page(
        "admin_traffic",
        period=period,
        total=charts.Load.of(timings),
        charts=charts.volume_and_latency(timings, window),
        loads=sorted(loads, key=lambda named: -named[1].requests),
    )


@router.get("/admin/audit")
def audit(visitor: Visiting) -> Response:
    since, until = visitor.period()
    filters = AuditFilters(
        actor=visitor.text("actor"),
        name=visitor.text("name"),
        outcome=visitor.text("outcome"),
        words=visitor.text("words"),
        repository=visitor.text("repository"),
        since=since,
        until=until,
    )
    reply = visitor.services.audit_page(filters, _AUDITED, visitor.text("cursor"))
    return visitor.page("admin_audit", reply=reply)


@router.get("/admin/forgotten")
def forgotten(visitor: Visiting) -> Response:
    found = visitor.services.forgotten_records(_RECORDS + 1, visitor.number("cursor"))
    cursor = found[_RECORDS - 1].id if len(found) > _RECORDS else None
    return visitor.page("admin_forgotten", records=found[:_RECORDS], cursor=cursor)


@router.get("/admin/status")
def status(visitor: Visiting) -> Response:
    uploads = visitor.services.recent_uploads(_UPLOADS)
    return visitor.page("admin_status", stats=visitor.services.stats(), uploads=uploads)
