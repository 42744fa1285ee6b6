"""Deleting stored files with their owner. The intent commits with the owner's deletion, so a crash orphans none."""

from datetime import datetime

import structlog
from obstore.exceptions import BaseError
from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from models import DiscardedBlobs
from sluiceway.infra import blobs
from sluiceway.infra.services import Services, Transaction

log = structlog.get_logger()


async def discard(tx: Transaction, *prefixes: str) -> None:
    async def delete_now() -> None:
        try:
            for prefix in prefixes:
                await blobs.delete_below(tx.services.blobs, prefix)
        except (BaseError, OSError) as error:
            log.warning("Deleting files failed; the sweep tries again", cause=str(error))

    if prefixes:
        await tx.session.execute(insert(DiscardedBlobs).on_conflict_do_nothing(), [{"prefix": p} for p in prefixes])
        tx.after_commit.append(delete_now)


async def sweep(services: Services, before: datetime, limit: int) -> int:
    """Delete once more, which also takes what a worker wrote before it learned that its run had gone."""
    due = select(DiscardedBlobs.prefix).where(DiscardedBlobs.discarded_at < before).limit(limit)
    prefixes = list(await services.read(lambda tx: tx.session.scalars(due)))
    for prefix in prefixes:
        await blobs.delete_below(services.blobs, prefix)
    if prefixes:
        await services.write(
            lambda tx: tx.session.execute(delete(DiscardedBlobs).where(DiscardedBlobs.prefix.in_(prefixes)))
        )
    return len(prefixes)
