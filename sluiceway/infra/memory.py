"""Has glibc give freed memory back to the system. By itself it keeps much of a process's peak for ever."""

import ctypes
import threading
import time
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_TRIM_SECONDS = 10


def return_freed_memory(every_seconds: float = _TRIM_SECONDS) -> None:
    """Call once, before any thread starts. With another C library than glibc, this does nothing."""
    with suppress(AttributeError):
        libc = ctypes.CDLL(None)
        mallopt, trim = libc.mallopt, libc.malloc_trim
        # Once glibc has freed one large block, it would keep later ones of up to 32 MiB, for each thread.
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)
        mallopt(_M_TRIM_THRESHOLD, 4 << 20)
        # Each thread would get an arena of its own, and what one has freed there is of no use to the next.
        mallopt(_M_ARENA_MAX, 2)

        def keep_trimming() -> None:
            """Free pages that lie between used ones go back only when asked."""
            while True:
                time.sleep(every_seconds)
                trim(0)

        threading.Thread(target=keep_trimming, name="trim", daemon=True).start()
