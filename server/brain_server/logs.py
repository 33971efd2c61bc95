"""Logs as JSON lines that never hold transcript text or a token."""

import json
import logging
import traceback

from brain_sync.format import times
from brain_sync.format.errors import BrainError


def frames_of(error: BaseException) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    return [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames[-12:]]


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Libraries put requests into their messages, so only their fixed part is kept.
        ours = record.name.startswith("brain_")
        line = {
            "at": times.iso(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if ours else str(record.msg).partition(": ")[0].strip()[:120],
            **getattr(record, "fields", {}),
        }
        error = record.exc_info[1] if record.exc_info else None
        if error:
            # So can an exception's message; its type and frames say enough.
            safe = isinstance(error, BrainError | OSError)
            line["error"] = f"{type(error).__name__}: {error}" if safe else type(error).__name__
            line["frames"] = getattr(error, "frames", None) or frames_of(error)  # a child's come with it
        return json.dumps(line)


def configure_logging(level: str, *, structured: bool = True) -> None:
    handler = logging.StreamHandler()
    if structured:
        handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[handler], force=True)
    logging.captureWarnings(structured)
    logging.getLogger("brain_server").setLevel(level.upper())
