"""What the processes that the operator starts have in common."""

import errno
import gc
import resource
import signal
import sys
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import structlog
import uvloop

from sluiceway.errors import SetupError, Unavailable
from sluiceway.infra.logs import configure_logging
from sluiceway.infra.memory import return_freed_memory
from sluiceway.infra.settings import Settings

log = structlog.get_logger()

T = TypeVar("T")

# In the environment of the worker that `up` runs.
STARTED_BY_UP = "SLUICEWAY_STARTED_BY_UP"
# macOS reports no hard limit, and refuses more than the second.
_OPEN_FILES = (65_536, 10_240)


def run(work: Coroutine[Any, Any, T]) -> T:
    try:
        return uvloop.run(work)
    except Unavailable as error:
        # Slow to import, and `up` takes its folder and its port before anything that is.
        from sluiceway.infra.installation import unreachable

        raise unreachable(error) from None
    except OSError as error:
        if not error.filename:
            raise
        advice = "Free some space on its disk" if error.errno == errno.ENOSPC else "Check SLUICEWAY_DATA_DIR"
        raise SetupError(f"Cannot use {error.filename}: {error.strerror}. {advice}.") from None


@contextmanager
def long_running(settings: Settings) -> Iterator[None]:
    """The block ends cleanly on Ctrl-C and on SIGTERM. Within an event loop, they cancel the main task."""
    return_freed_memory()
    configure_logging(settings.log_level)
    _allow_many_connections()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    signal.signal(signal.SIGTERM, _interrupt_once)
    with suppress(KeyboardInterrupt):
        yield
    log.info("stopped on a signal")


def settle() -> None:
    """Call once started. What exists by then lives for ever, so the garbage collector need not walk it again."""
    gc.collect()
    gc.freeze()
    # At the default of 700, one request's objects outlive several collections and are promoted for nothing.
    gc.set_threshold(20_000)
    # The event loop would otherwise wait 5 ms at every step for a thread that indexes, and Dramatiq's for the loop.
    sys.setswitchinterval(0.0005)


def _interrupt_once(*_: object) -> None:
    # A supervisor may signal both the process and its group, and a second interrupt would cut the clean-up short.
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.raise_signal(signal.SIGINT)


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _OPEN_FILES:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, allowed), hard))
            return
