"""Heavy work runs in a niced child process, since one busy Python thread slows every search.

It talks over a pipe of its own. A process pool would wait for ever on a worker killed halfway through a reply.
"""

import gc
import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Concatenate, Generic, ParamSpec, TypeVar

from brain_server import heap
from brain_server.logs import frames_of
from brain_sync.format.errors import BrainError, UnavailableError
from brain_sync.format.processes import become_worker

Worker = TypeVar("Worker")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

_NICENESS = 5  # enough to yield to searches, and not so much that a busy machine starves it
_STOPPED = "A worker of the server stopped. Nothing was lost: try again."

_context = multiprocessing.get_context("spawn")  # a fork would copy our locks and open databases


class WorkerError(Exception):
    """Stands in for an unexpected failure in a child, which may not survive pickling."""

    def __init__(self, message: str, frames: list[str]) -> None:
        super().__init__(message, frames)
        self.frames = frames

    def __str__(self) -> str:
        return str(self.args[0])


class Child(Generic[Worker]):
    """Calls the methods of an object that lives in another process, and replaces that process if it dies."""

    def __init__(self, build: Callable[[], Worker], niceness: int = _NICENESS) -> None:
        self._build = build
        self._niceness = niceness
        self._turn = threading.Lock()
        self._replacing = threading.Lock()
        self._closed = False
        self._process, self._pipe = self._start()

    def call(
        self,
        method: Callable[Concatenate[Worker, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Wait for `method(worker, ...)`, passing on its result, its BrainError or its OSError."""
        result: Result
        with self._turn:
            self._revive()
            try:
                self._pipe.send((method, args, kwargs))
                result, failure = self._pipe.recv()
            except (EOFError, OSError) as error:
                self._kill()
                raise UnavailableError(_STOPPED) from error
        if failure:
            raise failure
        return result

    def close(self) -> None:
        """Stop at once. Everything that a child does is safe to cut short."""
        self._closed = True
        self._kill()
        with self._turn:
            self._pipe.close()

    def _kill(self) -> None:
        with self._replacing:
            self._process.kill()
            self._process.join()

    def _revive(self) -> None:
        with self._replacing:
            if self._closed:
                raise UnavailableError(_STOPPED)
            if not self._process.is_alive():
                self._pipe.close()
                self._process, self._pipe = self._start()

    def _start(self) -> tuple[BaseProcess, Connection]:
        ours, theirs = _context.Pipe()
        with theirs:  # once the child holds the only other end, its death ends every read
            process = _context.Process(target=_serve, args=(self._build, self._niceness, theirs), daemon=True)
            process.start()
        return process, ours


def _serve(build: Callable[[], object], niceness: int, pipe: Connection) -> None:
    heap.keep_small()
    become_worker(niceness=niceness)
    worker = cache(build)
    with suppress(Exception):  # the first call builds it again, and has a caller to report to
        worker()
    gc.freeze()  # or each full collection walks every module
    with suppress(EOFError, ConnectionError):  # the server has gone
        while True:
            method, args, kwargs = pipe.recv()
            reply: tuple[object, BaseException | None]
            try:
                reply = method(worker(), *args, **kwargs), None
            except (BrainError, OSError) as error:
                reply = None, error
            except BaseException as error:  # noqa: BLE001 (Tantivy's panics are not Exceptions)
                reply = None, WorkerError(f"{type(error).__name__}: {error}"[:200], frames_of(error))
            pipe.send(reply)
            del reply  # a failure's frames hold the files and locks of the work that failed
            heap.trim()
