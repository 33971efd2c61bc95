"""What monitoring asks for: `/healthz`, and Prometheus metrics for admins."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from brain_server.services.caller_services import Services
from brain_server.store.audit import AuditRecord
from brain_sync.format.replies import Stats

router = APIRouter()

_GAUGES = {
    "sessions": "Sessions stored.",
    "entries": "Entries stored.",
    "records": "Records stored.",
    "index_lag": "Changes that are not searchable yet.",
    "pending_erasures": "Forgotten things whose text is still in a file.",
}


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("brain_requests", "Requests.", ["name", "outcome"], registry=registry)
        self._seconds = Histogram("brain_request_seconds", "Time to answer.", ["name"], registry=registry)
        self._bytes = Gauge("brain_storage_bytes", "Space used.", ["part"], registry=registry)
        self._gauges = {
            name: Gauge(f"brain_{name}", text, registry=registry) for name, text in _GAUGES.items()
        }

    def observe(self, record: AuditRecord) -> None:
        self._requests.labels(record.name, record.outcome).inc()
        self._seconds.labels(record.name).observe(record.duration_ms / 1000)

    def render(self, stats: Stats) -> bytes:
        for name, gauge in self._gauges.items():
            gauge.set(getattr(stats, name))
        self._bytes.labels("database").set(stats.storage.database_bytes or 0)
        self._bytes.labels("index").set(stats.storage.index_bytes or 0)
        return generate_latest(self._registry)


@router.api_route("/healthz", methods=["GET", "HEAD"])
def healthz(request: Request) -> Response:
    if reason := request.app.state.why_not_ready():
        return PlainTextResponse(f"{reason}\n", 503)
    return PlainTextResponse("ok\n")


@router.get("/metrics")
def metrics(request: Request) -> Response:
    services = Services.of(request)
    services.caller.require("admin", "reading metrics")
    return Response(request.app.state.metrics.render(services.stats()), media_type=CONTENT_TYPE_LATEST)
