"""Writes audit records in batches, off the path of the request, and sums them up."""

import logging
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Iterable

from brain_server.settings import Settings
from brain_server.store import Store
from brain_server.store.audit import HINT, AuditRecord
from brain_server.store.scrubbed import remove_scrubbed
from brain_sync.format import times
from brain_sync.format.errors import UnavailableError
from brain_sync.format.redaction import Redactor
from brain_sync.format.replies import Request, RequestCount

logger = logging.getLogger(__name__)

QUERY_CHARS = 2_000
_SCANNED_CHARS = 10_000  # more than is kept, so that the cut splits no secret
_FLUSH_SECONDS = 0.5
_MOST_WAITING = 20_000


class Audit:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._waiting: deque[AuditRecord] = deque(maxlen=_MOST_WAITING)
        self._flushing = threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="audit", daemon=True)
        self._thread.start()

    def record(self, record: AuditRecord) -> None:
        """Keep it, soon. A hint's request is sent without a preview, so none of its text is kept."""
        record.query = "" if record.name == HINT else record.query[:_SCANNED_CHARS]
        record.request_bytes = min(record.request_bytes, sys.maxsize)  # a caller can declare any length
        self._waiting.append(record)

    def flush(self) -> None:
        with self._flushing:
            batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if not batch:
                return
            try:
                self._remove_secrets(batch)
                self._store.audit.add(batch)
            except UnavailableError as error:
                self._waiting.extendleft(reversed(batch))
                logger.warning("%d audit records are waiting: %s", len(self._waiting), error)

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        self.flush()

    def _remove_secrets(self, batch: list[AuditRecord]) -> None:
        redactor = Redactor(self._settings.redact_patterns)
        scrubbed = self._store.scrubbed.all()

        def cleaned(text: str) -> str:
            return remove_scrubbed(redactor.redact(text), scrubbed)[:QUERY_CHARS]

        for record in batch:
            record.query = cleaned(record.query)
            record.detail = cleaned(record.detail)

    def _run(self) -> None:
        while not self._stopping.wait(_FLUSH_SECONDS):
            try:
                self.flush()
            except Exception:  # one bad batch must not end all auditing
                logger.exception("Some audit records could not be written.")


def as_request(record: AuditRecord) -> Request:
    return Request(
        at=times.iso(record.at),
        actor=record.actor,
        name=record.name,
        outcome=record.outcome,
        duration_ms=record.duration_ms,
        request_bytes=record.request_bytes,
        response_bytes=record.response_bytes,
        query=record.query or None,
        detail=record.detail or None,
        hook=record.hook or None,
        repositories=list(record.repositories),
    )


def percentile(ordered: list[float], share: float) -> float:
    return ordered[min(int(share * len(ordered)), len(ordered) - 1)]


def count_requests(records: Iterable[AuditRecord]) -> list[RequestCount]:
    """By actor and tool, the busiest first."""
    groups: dict[tuple[str, str], list[AuditRecord]] = defaultdict(list)
    for record in records:
        groups[record.actor, record.name].append(record)
    counts = []
    for (actor, name), group in groups.items():
        durations = sorted(record.duration_ms for record in group)
        counts.append(
            RequestCount(
                actor=actor,
                name=name,
                count=len(group),
                failures=sum(record.outcome != "ok" for record in group),
                p50_ms=percentile(durations, 0.5),
                p95_ms=percentile(durations, 0.95),
            )
        )
    return sorted(counts, key=lambda count: (-count.count, count.actor, count.name))
