"""The GraphQL schema, called within the process. So a tool has the API's rules, permissions, names and refusals."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from starlette.requests import Request
from strawberry.types.execution import ExecutionResult

from graph.schema import schema
from models import Json
from server.resources import caller_of


class Refused(Exception):
    def __init__(self, message: str, extensions: Json) -> None:
        super().__init__(message)
        self.extensions = extensions


class Api:
    """Serves one call of a tool."""

    def __init__(self, request: Request) -> None:
        self._caller = caller_of(request)
        # Why fields are null in answers that otherwise came, by the field's name.
        self.withheld: dict[str, str] = {}

    async def __call__(self, operation: str, /, **variables: object) -> Any:
        """The value of the operation's one root field."""
        return self._value(await schema.execute(operation, variables, self._caller))

    async def subscribe(self, operation: str, /, **variables: object) -> AsyncGenerator[Any, None]:
        async with aclosing(await schema.stream(operation, variables, self._caller)) as results:
            async for result in results:
                yield self._value(result)

    def _value(self, result: ExecutionResult) -> Any:
        value = next(iter((result.data or {}).values()), None)
        for error in result.errors or ():
            if value is None:
                raise Refused(error.message, error.extensions or {})
            self.withheld[str((error.path or ["answer"])[-1])] = error.message
        return value
