"""Subscriptions' texts, and ways to cause what they report."""

from contextlib import AsyncExitStack, asynccontextmanager
from uuid import UUID

import pytest

from models import Run, RunStatus
from tests.support.reports import CANCEL
from tests.support.subscriptions import TRANSPORTS

STATUS = "subscription ($id: ID!) { runStatus(runId: $id) { status documentsIndexed finishedAt pipeline { name } } }"
EVENTS = """subscription ($id: ID!, $after: String = "0", $pipelineId: ID) {
    runEvents(workspaceId: $id, after: $after, pipelineId: $pipelineId) {
        cursor runId status run { pipeline { name } }
    }
}"""
DELETE_PIPELINE = "mutation ($id: ID!) { deletePipeline(id: $id) }"
DELETE_WORKSPACE = "mutation ($id: ID!) { deleteWorkspace(id: $id) }"

on_each_transport = pytest.mark.parametrize("transport", TRANSPORTS)


async def take(subscription, count):
    return [await subscription.next() for _ in range(count)]


def cursors(events):
    return [int(event.cursor) for event in events]


async def start_and_cancel(api, pipeline):
    """Two events, where there is no worker."""
    run = await api.submit(pipeline.id)
    await api(CANCEL, id=run.id)
    return run


async def log_events(stack, api, run, count):
    """Many events in one commit, as when many schedules fire at once."""

    async def announce(tx):
        ids = {"id": run.id, "workspace_id": api.workspace_id, "pipeline_id": run.id}
        for _ in range(count):
            tx.outbox.status_changed(Run(**{name: UUID(id) for name, id in ids.items()}, status=RunStatus.PENDING))

    await stack.services.write(announce)


@asynccontextmanager
async def subscribed(clients, query, transports=TRANSPORTS, **variables):
    """A subscription for each client on each transport."""
    async with AsyncExitStack() as exits:
        yield [
            await exits.enter_async_context(client.subscribe(query, transport, **variables))
            for client in clients
            for transport in transports
        ]
