"""`python -m tests.operations.make_first_format` writes the backup that every later version must open whole.

Once that format is released, its two files must never be written again.
"""

import asyncio
import json
from pathlib import Path

from server.backup.saving import back_up
from sluiceway.infra.logs import configure_logging
from tests.operations.populated import EVERYTHING, SETTINGS, populate, seen_by
from tests.support.processes import forget_own_settings
from tests.support.servers import open_servers
from tests.support.site import open_site
from tests.support.stack import open_stack

BACKUP = Path(__file__).with_name("first_format.zip")
# The owner's token, a query, and what that gave when the backup was made.
RECORD = Path(__file__).with_name("first_format.json")


async def record(servers):
    async with open_stack(servers, **SETTINGS) as stack, open_site() as site:
        api = await populate(stack, site)
        manifest = await asyncio.to_thread(back_up, stack.settings, BACKUP)
        empty = [name for name, table in manifest.tables.items() if not table.rows]
        assert not empty, f"`populate` leaves these tables empty: {empty}"
        return {"token": api.secret, "workspaceId": api.workspace_id, "query": EVERYTHING, "seen": await seen_by(api)}


if __name__ == "__main__":
    forget_own_settings()
    configure_logging("warning")
    BACKUP.unlink(missing_ok=True)
    with open_servers() as servers:
        RECORD.write_text(json.dumps(asyncio.run(record(servers)), indent=1) + "\n")
