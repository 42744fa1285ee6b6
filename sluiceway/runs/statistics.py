from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from sqlalchemy import func, select

from models import Run, RunStatus
from sluiceway.accounts.context import Context
from sluiceway.accounts.permissions import Permission


@dataclass(frozen=True)
class Stats:
    pending: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    median_duration_ms: int | None = None
    p95_duration_ms: int | None = None

    @property
    def total(self) -> int:
        return self.pending + self.running + self.succeeded + self.failed + self.cancelled

    @property
    def success_rate(self) -> float | None:
        return self.succeeded / (self.succeeded + self.failed) if self.succeeded or self.failed else None


async def stats_of_pipelines(
    ctx: Context, workspace_id: UUID, pipeline_ids: Sequence[UUID], since: datetime | None
) -> dict[UUID, Stats]:
    ctx.principal.require(workspace_id, Permission.CONNECTORS_READ)
    # A cancelled run says nothing about how long the work takes.
    ran_its_course = Run.status.in_([RunStatus.SUCCEEDED, RunStatus.FAILED])
    query = select(
        Run.pipeline_id,
        *(func.count().filter(Run.status == status) for status in RunStatus),
        *(
            func.percentile_cont(share).within_group(Run.total_duration_ms).filter(ran_its_course)
            for share in (0.5, 0.95)
        ),
    ).where(Run.pipeline_id.in_(pipeline_ids), Run.workspace_id == workspace_id)
    if since:
        query = query.where(Run.created_at >= since)
    rows = await ctx.session.execute(query.group_by(Run.pipeline_id))
    return {id: Stats(*(figure and round(figure) for figure in figures)) for id, *figures in rows}
