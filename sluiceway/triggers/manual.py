from uuid import UUID

from sqlalchemy import select

from models import IN_FLIGHT, Pipeline, Run, RunTrigger
from sluiceway.accounts.context import Context, Lock
from sluiceway.accounts.permissions import Permission
from sluiceway.errors import Conflict
from sluiceway.infra.inputs import name_faults, refuse
from sluiceway.pipelines import flow_checks, uploads
from sluiceway.runs.creation import create_runs


async def run_pipeline(ctx: Context, id: UUID, idempotency_key: str | None, confirm_removals: bool) -> Run:
    pipeline = await ctx.find(Pipeline, id, Permission.CONNECTORS_UPDATE, Lock.KEEP)
    uploads.refuse_for_uploads(pipeline, "cannot be run by hand. Upload files to start a run")
    if idempotency_key is not None:
        refuse(name_faults("idempotencyKey", idempotency_key))
    # A retry gets its run even if the flow was broken meanwhile.
    if first := await _run_with_key(ctx, id, idempotency_key):
        return first
    await flow_checks.require_valid(ctx, pipeline.workspace_id, pipeline.flow)
    while True:
        created = await create_runs(
            ctx, [pipeline], RunTrigger.MANUAL, idempotency_key=idempotency_key, confirm_removals=confirm_removals
        )
        if run := (created[0] if created else await _run_with_key(ctx, id, idempotency_key)):
            return run
        # If the run that was in the way has ended since, there is room again.
        if other := await ctx.session.scalar(select(Run.id).where(Run.pipeline_id == id, Run.status.in_(IN_FLIGHT))):
            raise Conflict("This pipeline has a run in flight. Wait for it to end, or cancel it.", runId=str(other))


async def _run_with_key(ctx: Context, pipeline_id: UUID, key: str | None) -> Run | None:
    if key is None:
        return None
    return await ctx.session.scalar(select(Run).where(Run.pipeline_id == pipeline_id, Run.idempotency_key == key))
