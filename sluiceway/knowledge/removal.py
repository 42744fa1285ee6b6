"""A removed document is out of sight, and whole, until it is purged."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import ARRAY, ColumnElement, Select, Uuid, any_, cast, delete, func, select, update

from models import Document
from sluiceway.infra.services import Transaction

RESTORABLE_FOR = timedelta(days=30)

IS_PRESENT = Document.removed_at.is_(None)
IS_RESTORABLE = Document.removed_at > func.now() - RESTORABLE_FOR


def locked_in_order(*where: ColumnElement[bool]) -> Select[UUID]:
    """The ids of these documents. Whatever writes many of them locks them through this, and so cannot deadlock."""
    return select(Document.id).where(*where).order_by(Document.id).with_for_update(key_share=True).correlate(None)


async def remove(tx: Transaction, document_ids: Collection[UUID]) -> None:
    if document_ids:
        ids = locked_in_order(Document.id == any_(cast(list(document_ids), ARRAY(Uuid))), IS_PRESENT)
        removal = update(Document).where(Document.id.in_(ids)).values(removed_at=func.now(), restored=False)
        await tx.session.execute(removal.execution_options(synchronize_session=False))


async def delete_of_pipeline(tx: Transaction, pipeline_id: UUID) -> None:
    deletion = delete(Document).where(Document.id.in_(locked_in_order(Document.pipeline_id == pipeline_id)))
    await tx.session.execute(deletion.execution_options(synchronize_session=False))


async def purge(tx: Transaction, now: datetime, limit: int) -> int:
    """Delete for good up to `limit` documents that can no longer be restored. Returns how many went."""
    expired = select(Document.id).where(Document.removed_at <= now - RESTORABLE_FOR).order_by(Document.removed_at)
    batch = expired.limit(limit).with_for_update(skip_locked=True).cte().prefix_with("MATERIALIZED")
    deletion = delete(Document).where(Document.id.in_(select(batch.c.id))).returning(Document.id)
    return len((await tx.session.scalars(deletion.execution_options(synchronize_session=False))).all())
