from collections.abc import Iterator
from contextlib import contextmanager

from sluiceway.errors import SetupError


class LocalServiceError(SetupError):
    """Reads as one line that says what happened and what to do."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(line.strip() for line in message.splitlines()))


@contextmanager
def explained(what: str, advice: str) -> Iterator[None]:
    """Turn a refusal by the operating system into "Cannot <what>: <its reason>. <advice>"."""
    try:
        yield
    except OSError as error:
        reason = f"{error.strerror} ({error.filename})" if error.filename else error.strerror or str(error)
        raise LocalServiceError(f"Cannot {what}: {reason}. {advice}") from error
