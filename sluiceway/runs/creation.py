"""A run begins as a pending row that holds a snapshot of its inputs. Its message follows the commit."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from uuid import uuid4

from sqlalchemy import select
from sqlalchemy.dialects.postgresql import insert

from models import Connector, Json, Pipeline, Run, RunLease, RunStatus, RunTrigger
from sluiceway.flow.shape import stages
from sluiceway.infra.queue import Lane
from sluiceway.infra.services import Transaction
from sluiceway.pipelines.definitions import merged_config
from sluiceway.runs.results import result_prefix
from sluiceway.runs.summaries import HOST_VERSION, Stage

_INSERT_RUNS = insert(Run).on_conflict_do_nothing().returning(Run)
_INSERT_LEASES = insert(RunLease)


async def create_runs(
    tx: Transaction,
    pipelines: Sequence[Pipeline],
    trigger: RunTrigger,
    *,
    idempotency_key: str | None = None,
    confirm_removals: bool = False,
) -> list[Run]:
    """A run for each pipeline, but for those that have one in flight or have used the key. Hold their row locks."""
    if not pipelines:
        return []
    used = await tx.session.scalars(select(Connector).where(Connector.id.in_({p.connector_id for p in pipelines})))
    connectors = {connector.id: connector for connector in used}
    now = datetime.now(UTC)
    rows = [
        {
            "id": (id := uuid4()),
            "pipeline_id": pipeline.id,
            "workspace_id": pipeline.workspace_id,
            "status": RunStatus.PENDING,
            "trigger": trigger,
            "idempotency_key": idempotency_key,
            "created_at": now,
            "retained_until": now + timedelta(days=tx.services.settings.runs_ttl_days),
            "host_version": HOST_VERSION,
            "result_blob_key": None if pipeline.save_to_kb else result_prefix(pipeline.workspace_id, pipeline.id, id),
            "stage_summary": [Stage(node_id, name).to_json() for node_id, name in stages(pipeline.flow)],
            "inputs": _inputs(pipeline, connectors[pipeline.connector_id], confirm_removals),
        }
        for pipeline in pipelines
        if pipeline.connector_id
    ]
    runs = list(await tx.session.scalars(_INSERT_RUNS, rows, execution_options={"render_nulls": True}))
    if runs:
        await tx.session.execute(_INSERT_LEASES, [{"run_id": run.id} for run in runs])
        for run in runs:
            tx.outbox.status_changed(run)
        tx.after_commit.append(partial(tx.services.queue.send, Lane.NEW, [run.id for run in runs]))
    return runs


def _inputs(pipeline: Pipeline, connector: Connector, confirm_removals: bool) -> Json:
    return {
        "connectorId": connector.id,
        "connectorType": connector.type,
        "config": merged_config(connector, pipeline),
        "flow": pipeline.flow,
        "editRevision": pipeline.edit_revision,
        "saveToKb": pipeline.save_to_kb,
        "destinationFolderId": pipeline.destination_folder_id,
        "timeLimitSeconds": pipeline.time_limit_seconds,
        "confirmRemovals": confirm_removals,
    }
