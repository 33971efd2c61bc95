"""How a server frees memory. Left alone, glibc keeps some hundreds of megabytes after an import."""

import ctypes
import gc
import platform

# From malloc.h.
_TRIM_THRESHOLD = -1
_MMAP_THRESHOLD = -3
_ARENA_MAX = -8

# More than a briefing makes. Else its objects grow old, and set off collections that walk every record.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_small() -> None:
    """Call it before threads start, as each would get a heap of its own."""
    if _glibc:
        _glibc.mallopt(_ARENA_MAX, 2)
        _glibc.mallopt(_MMAP_THRESHOLD, 1 << 20)
        _glibc.mallopt(_TRIM_THRESHOLD, 8 << 20)


def collect_less() -> None:
    """Call it once all is imported, or each full collection walks every module, and a search waits 40 ms for it."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def trim() -> None:
    """Hand back what is free now."""
    if _glibc:
        _glibc.malloc_trim(0)
