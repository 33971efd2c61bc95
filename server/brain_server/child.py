"""Heavy work runs in a niced child process, since one busy Python thread slows every search."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from brain_sync.format.errors import UnavailableError
from brain_sync.format.processes import worker_pool

Worker = TypeVar("Worker")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_NICENESS = 5  # enough to yield to searches, and not so much that a busy machine starves it
_worker: Any = None  # in a child, the one object that it serves


class Child(Generic[Worker]):
    """Calls the methods of an object that lives in another process, and replaces that process if it dies."""

    def __init__(self, build: Callable[[], Worker]) -> None:
        self._build = build
        self._lock = threading.Lock()
        self._closed = False
        self._pool, self._pid = self._start()

    def call(
        self,
        method: Callable[Concatenate[Worker, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Wait for `method(worker, ...)`, passing on what it returns or raises."""
        with self._lock:
            pool = self._pool
        try:
            result: Result = pool.submit(_call, method, args, kwargs).result()
        except (BrokenProcessPool, CancelledError) as error:
            with self._lock:
                if self._pool is pool and not self._closed:
                    self._pool, self._pid = self._start()
            raise UnavailableError("A worker of the server stopped. Nothing was lost: try again.") from error
        return result

    def close(self) -> None:
        """Stop at once. Everything that a child does is safe to cut short."""
        with self._lock:
            self._closed = True
        with suppress(BrokenProcessPool, ProcessLookupError):  # it has stopped already
            os.kill(self._pid.result(), getattr(signal, "SIGKILL", signal.SIGTERM))
        self._pool.shutdown()

    def _start(self) -> tuple[ProcessPoolExecutor, Future[int]]:
        pool = worker_pool(1, niceness=_NICENESS)
        pid = pool.submit(os.getpid)
        pool.submit(partial(_adopt, self._build))  # now, so that the first real call finds it warm
        return pool, pid


def _adopt(build: Callable[[], object]) -> None:
    global _worker
    try:
        _worker = build()
    except BaseException:
        logging.getLogger(__name__).exception("A worker could not start.")
        os._exit(1)  # the parent sees a broken pool, and starts another


def _call(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return method(_worker, *args, **kwargs)
