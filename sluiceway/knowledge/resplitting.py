"""Splitting anew the documents whose passages an earlier release cut. Those serve until then."""

import asyncio
from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter
from uuid import UUID

from sluiceway.infra.db.sql import Sql
from sluiceway.infra.services import Services, Transaction
from sluiceway.knowledge import indexing
from sluiceway.knowledge.passages import Passage, split

_BATCH_SIZE = 200
_BATCH_BYTES = 2_000_000

_OUTDATED = "SELECT document_id FROM passages WHERE text_hash IS NULL AND number = 0"
_NEXT = Sql(f"""
    SELECT id, title, markdown FROM (
        SELECT id, title, markdown,
               sum(octet_length(markdown)) OVER so_far - octet_length(markdown) AS bytes_before
        FROM documents WHERE id = ANY(ARRAY({_OUTDATED} LIMIT {_BATCH_SIZE}))
        WINDOW so_far AS (ORDER BY id)
    ) AS outdated
    WHERE bytes_before < {_BATCH_BYTES}
""")
_LOCK = Sql("SELECT FROM documents WHERE id = ANY(:ids) ORDER BY id FOR NO KEY UPDATE", by_index=True)
_STILL_OUTDATED = Sql(f"""
    SELECT workspace_id, id FROM documents WHERE id = ANY(ARRAY({_OUTDATED} AND document_id = ANY(:ids)))
    ORDER BY workspace_id
""")


async def split_outdated(services: Services) -> None:
    """Each batch commits by itself, so another worker can go on with it."""
    while rows := await services.read(lambda tx: tx.db.rows(_NEXT, {})):
        passages = await asyncio.to_thread(lambda: {id: split(title, markdown) for id, title, markdown in rows})
        await services.write(_store, passages)


async def _store(tx: Transaction, passages: Mapping[UUID, list[Passage]]) -> None:
    await tx.db.run(_LOCK, {"ids": list(passages)})
    # A document that was written meanwhile has got new passages by that.
    rows = await tx.db.rows(_STILL_OUTDATED, {"ids": list(passages)})
    for workspace_id, own in groupby(rows, itemgetter(0)):
        ids = [id for _, id in own]
        await indexing.store(tx, workspace_id, {id: passages[id] for id in ids}, replaced=ids)
        for id in ids:
            tx.outbox.document_changed(workspace_id, id)
