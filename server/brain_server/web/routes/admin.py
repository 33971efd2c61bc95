"""For admins: traffic, the audit, whether Brain helps, and the state of the index and of publishing."""

from collections import defaultdict

from fastapi import APIRouter, Depends, Response

from brain_server.store.audit import AuditFilters, Timing
from brain_server.web import charts
from brain_server.web.errors import PageRoute
from brain_server.web.visitor import Context, Visiting, Visitor
from brain_sync.format import times
from brain_sync.format.errors import InvalidError

_PERIODS = {"day": (times.HOUR, 24), "week": (6 * times.HOUR, 28), "month": (times.DAY, 30)}
_CALLERS = {"": None, "hook": True, "deliberate": False}
_AUDITED = 50
_UPLOADS = 30
_RECORDS = 30


def _require_admin(visitor: Visiting) -> None:
    """Each service checks too. This keeps anyone else from being shown even a page's form."""
    visitor.caller.require("admin", "opening the admin pages")


router = APIRouter(route_class=PageRoute, dependencies=[Depends(_require_admin)])


@router.get("/admin")
def traffic(visitor: Visiting) -> Response:
    period = visitor.text("period") or "day"
    window = _window(visitor, period)
    timings = visitor.services.audit_timings(AuditFilters(name=visitor.text("name"), since=window.since))
    by_name: dict[str, list[Timing]] = defaultdict(list)
    for timing in timings:
        by_name[timing.name].append(timing)
    loads = [(name, charts.Load.of(group)) for name, group in by_name.items()]
    return visitor.page(
        "admin_traffic",
        period=period,
        since=window.since,
        total=charts.Load.of(timings),
        charts=charts.volume_and_latency(timings, window),
        loads=sorted(loads, key=lambda named: -named[1].requests),
    )


@router.get("/admin/audit")
def audit(visitor: Visiting) -> Response:
    return visitor.form_page("admin_audit", lambda: _requests(visitor))


@router.get("/admin/helping")
def helping(visitor: Visiting) -> Response:
    period = visitor.text("period") or "month"
    repositories = visitor.services.helpfulness(_window(visitor, period).since)
    return visitor.page("admin_helping", period=period, repositories=repositories)


@router.get("/admin/forgotten")
def forgotten(visitor: Visiting) -> Response:
    found = visitor.services.forgotten_records(_RECORDS + 1, visitor.number("cursor"))
    cursor = found[_RECORDS - 1].id if len(found) > _RECORDS else None
    return visitor.page("admin_forgotten", records=found[:_RECORDS], cursor=cursor)


@router.get("/admin/status")
def status(visitor: Visiting) -> Response:
    uploads = visitor.services.recent_uploads(_UPLOADS)
    return visitor.page("admin_status", stats=visitor.services.stats(), uploads=uploads)


def _window(visitor: Visitor, period: str) -> charts.Window:
    if period not in _PERIODS:
        raise InvalidError(f"period must be one of: {', '.join(_PERIODS)}.")
    step, steps = _PERIODS[period]
    return charts.Window(times.now(), step, steps, visitor.zone)


def _requests(visitor: Visitor) -> Context:
    since, until = visitor.period()
    made_by = visitor.text("by").lower()
    if made_by not in _CALLERS:
        raise InvalidError("by must be hook or deliberate.")
    filters = AuditFilters(
        actor=visitor.text("actor"),
        name=visitor.text("name"),
        outcome=visitor.text("outcome"),
        words=visitor.text("words"),
        repository=visitor.text("repository"),
        since=since,
        until=until,
        by_hook=_CALLERS[made_by],
    )
    if visitor.text("order") == "slowest":
        return {"reply": visitor.services.audit_slowest(filters, _AUDITED)}
    return {"reply": visitor.services.audit_page(filters, _AUDITED, visitor.text("cursor"))}
