"""Asks glibc to hand freed memory back. Left alone, it keeps some hundreds of megabytes after an import."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # from malloc.h

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_small() -> None:
    """Call it before threads start, as each would get a heap of its own."""
    if _glibc:
        _glibc.mallopt(_ARENA_MAX, 2)
        _glibc.mallopt(_MMAP_THRESHOLD, 1 << 20)
        _glibc.mallopt(_TRIM_THRESHOLD, 8 << 20)


def trim() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
