"""Sends one document through a pipeline's current flow, saving nothing and causing no effects."""

from dataclasses import dataclass
from uuid import UUID

from models import Pipeline
from sluiceway.accounts.context import Context
from sluiceway.accounts.permissions import Permission
from sluiceway.document import Document
from sluiceway.execution import sampling
from sluiceway.execution.route import Route, Step
from sluiceway.flow.kinds import OUTPUT
from sluiceway.flow.shape import START
from sluiceway.infra.inputs import Faults, refuse, storage_faults
from sluiceway.pipelines.flow_checks import require_valid

MAX_TEXT_LENGTH = 1_000_000


@dataclass(frozen=True)
class Preview:
    # Start first.
    steps: tuple[Step, ...]
    document: Document | None
    reason: str | None


async def preview(ctx: Context, pipeline_id: UUID, *, url: str | None, text: str | None, title: str | None) -> Preview:
    # A fetch uses the connector's secrets, so reading the pipeline is not enough for it.
    permission = Permission.CONNECTORS_READ if url is None else Permission.CONNECTORS_UPDATE
    pipeline = await ctx.find(Pipeline, pipeline_id, permission)
    refuse(_faults(url, text, title))
    await require_valid(ctx, pipeline.workspace_id, pipeline.flow)
    # A slow site must not hold one of the pool's connections.
    await ctx.db.release()

    if url is None:
        document = Document(key="preview", title=title or "", markdown=text or "")
    else:
        document = await sampling.sample(ctx.services, pipeline, url)
    async with sampling.open_io(ctx.services) as io:
        journey = await Route(pipeline.flow, effects=False).send(document, io)
    start = Step(START, "passed", 0, document, OUTPUT)
    return Preview((start, *journey.steps), journey.document, journey.reason)


def _faults(url: str | None, text: str | None, title: str | None) -> Faults:
    faults = storage_faults("url", url) | storage_faults("text", text) | storage_faults("title", title)
    if (url is None) == (text is None):
        faults |= dict.fromkeys(("url", "text"), "give exactly one of url and text")
    elif url is not None and title is not None:
        faults["title"] = "goes with text; a fetched document has its own"
    for field, value in (("text", text), ("title", title)):
        if value and len(value) > MAX_TEXT_LENGTH:
            faults[field] = f"has {len(value):,} characters; the most is {MAX_TEXT_LENGTH:,}"
    return faults
