from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from server.local.child import Child
from server.local.errors import LocalServiceError, explained
from server.local.logs import begin_entry, cause, read_log
from server.local.waiting import wait_until

# Long enough for Postgres to replay its whole write-ahead log after a crash.
_START_TIMEOUT = 600


class Server(Child, ABC):
    """A child whose `start` returns once it accepts connections, the first time and after any death."""

    log: Path

    @abstractmethod
    def prepare(self) -> None:
        """Clear away whatever an earlier process left behind."""

    @abstractmethod
    def is_ready(self) -> bool: ...

    def start(self) -> None:
        with explained(f"start {self.name}", "Fix that, and try again."):
            with self._mutex:
                if self.running:
                    return
                self.prepare()
                offset = begin_entry(self.log)
                super().start()
            if wait_until(lambda: not self.running or self.is_ready(), _START_TIMEOUT) and self.running:
                return
            reason = cause(read_log(self.log, offset), self.exit_status)
            self.stop()
        raise LocalServiceError(f"{self.name} did not start: {reason}. See {self.log} for the rest.")


@dataclass(frozen=True)
class LocalService:
    url: str
    child: Child


@contextmanager
def serving(server: Server, url: str) -> Iterator[LocalService]:
    try:
        server.start()
        yield LocalService(url, server)
    finally:
        server.stop()
