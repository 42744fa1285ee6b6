"""Programs that only some pipelines need, and that are looked for when the first of those runs."""

import asyncio

from server.local.finder import find_or_install
from server.local.program import Program
from sluiceway.infra.programs import InstalledProgram

RCLONE = Program(
    name="rclone",
    executables=("rclone",),
    majors=range(1, 2),
    conda="rclone",
    debian=("rclone",),
    apt_install="rclone",
    brew_install="rclone",
)
_PROGRAMS = {RCLONE.name: RCLONE}


class OnDemand:
    def __init__(self) -> None:
        self._searches: dict[str, asyncio.Task[InstalledProgram]] = {}

    async def find(self, name: str) -> InstalledProgram:
        """Callers share one search, which goes on when they are cancelled. One that failed is tried again."""
        search = self._searches.get(name)
        if search is None or (search.done() and (search.exception() or not search.result().executable.exists())):
            search = self._searches[name] = asyncio.create_task(asyncio.to_thread(find_or_install, _PROGRAMS[name]))
        return await asyncio.shield(search)
