"""Refusals: the ways in which a rule says no. Every interface reports their code and extensions as they are."""

from collections.abc import Mapping
from typing import ClassVar


class Refusal(Exception):
    code: ClassVar[str]

    def __init__(self, message: str, /, **extensions: object) -> None:
        super().__init__(message)
        self.extensions = extensions


class Unauthenticated(Refusal):
    code = "UNAUTHENTICATED"


class Forbidden(Refusal):
    code = "FORBIDDEN"


class NotFound(Refusal):
    """Also the answer for what exists in someone else's workspace, so the two cannot be told apart."""

    code = "NOT_FOUND"

    def __init__(self, kind: str) -> None:
        super().__init__(f"There is no such {kind}. Check the id, and that this token can reach its workspace.")


class Invalid(Refusal):
    code = "INVALID"

    def __init__(self, fields: Mapping[str, str], /, **extensions: object) -> None:
        self.fields = dict(fields)
        message = "; ".join(f"{field}: {fault}" for field, fault in fields.items())
        super().__init__(message, fields=self.fields, **extensions)


class Conflict(Refusal):
    code = "CONFLICT"


class Limit(Refusal):
    code = "LIMIT"


class Unavailable(Refusal):
    code = "UNAVAILABLE"


class ItemFailure(Exception):
    """One item could not be fetched or processed. The message is the reason that users read; the run goes on."""


class PassingFailure(ItemFailure):
    """A failure that may not happen again, so the engine tries the item again."""


class SetupError(Exception):
    """A process cannot start as it is configured. The message is one line for the operator."""
