"""The statement timeout. It is kept by the client, since behind a pooler a session's settings are not its own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from sqlalchemy.ext.asyncio import AsyncEngine, AsyncSession

from sluiceway.errors import Limit


class TimedSession(AsyncSession):
    """Cancels a statement that takes too long, in Postgres too. What a rule does between statements is not timed."""

    def __init__(self, engine: AsyncEngine, seconds: float) -> None:
        super().__init__(engine, autoflush=False)
        self._seconds = seconds

    async def execute(self, *args: Any, **kwargs: Any) -> Any:
        async with self._in_time():
            return await super().execute(*args, **kwargs)

    async def scalar(self, *args: Any, **kwargs: Any) -> Any:
        async with self._in_time():
            return await super().scalar(*args, **kwargs)

    async def get(self, *args: Any, **kwargs: Any) -> Any:
        async with self._in_time():
            return await super().get(*args, **kwargs)

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        # Waiting for a connection is no fault of the statement's.
        if not self.in_transaction():
            await self.connection()
        try:
            async with asyncio.timeout(self._seconds):
                yield
        except TimeoutError:
            raise Limit(
                f"The database took more than {self._seconds:g} s over this. Ask for less, or try again.",
                limit="statementTimeout",
            ) from None
