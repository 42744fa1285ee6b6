from typing import Any


class CommandError(Exception):
    """Ends the command with this message as one line, and `status`."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(CommandError):
    """The server, or its database, is away and may come back."""


class Refused(CommandError):
    def __init__(self, message: str, extensions: dict[str, Any]) -> None:
        super().__init__(message)
        self.extensions = extensions
        self.code = extensions.get("code")
