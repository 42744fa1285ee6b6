"""Leaving the processor to other processes that want it."""

import ctypes
import os
import platform
import struct
import sys
from contextlib import suppress
from pathlib import Path

_LOWEST_PRIORITY = 19
_LONGEST_SLICE_NANOSECONDS = 100_000_000
# Python has no sched_setattr(2), and glibc none before 2.41.
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
# Size, policy, flags, nice value, priority, runtime, deadline and period.
_SCHED_ATTR = struct.Struct("IIQiIQQQ")


def nice_session(nice: int) -> None:
    """Linux may share the processor among sessions first, and a process's own nice value then counts only in its own.

    Only a process with a session of its own may call this.
    """
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(nice))


def yield_to_others() -> None:
    """Only a process with a session of its own may call this. It covers the calling thread and all later ones."""
    os.nice(_LOWEST_PRIORITY)
    nice_session(_LOWEST_PRIORITY)
    if sys.platform == "linux":
        # A process that wakes waits for our slice to end, unless its own is shorter. Linux before 6.12 ignores this.
        if call := _SCHED_SETATTR.get(platform.machine()):
            fields = _SCHED_ATTR.size, os.SCHED_OTHER, 0, _LOWEST_PRIORITY, 0, _LONGEST_SLICE_NANOSECONDS, 0, 0
            ctypes.CDLL(None).syscall(call, 0, _SCHED_ATTR.pack(*fields), 0)
