"""Worker processes that never outlive the program that started them."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # bulk work makes many objects and hardly any cycles


def worker_pool(
    workers: int, setup: Callable[[], None] | None = None, *, niceness: int = 0
) -> ProcessPoolExecutor:
    # Forking would copy the parent's threads' locks and its open databases.
    return ProcessPoolExecutor(
        workers, multiprocessing.get_context("spawn"), become_worker, (setup, niceness)
    )


def become_worker(setup: Callable[[], None] | None = None, niceness: int = 0) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the parent decides
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    if niceness and hasattr(os, "nice"):
        os.nice(niceness)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if setup:
        setup()
    gc.freeze()  # what was imported stays, so no collection need walk it


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
