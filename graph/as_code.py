from typing import Annotated

import strawberry
from strawberry import ID
from strawberry.scalars import JSON

from graph.context import Info
from graph.values import PipelineId, WorkspaceId, arg, field, parse_id
from models import Json
from sluiceway.pipelines.as_code import applying, exporting


@strawberry.type(description="What `applyPipeline` did, or in a dry run would do.")
class AppliedPipeline:
    changed: bool = field("False if the pipeline matched the definition already. Then nothing was written.")
    before: JSON | None = field("The pipeline's definition as it was. Null if the pipeline is new.")
    after: JSON = field("Its definition as `exportPipeline` gives it from now on.")
    notes: list[str] = field("What the two do not show, such as a new folder, or a node that nothing leads to.")
    base: str = field("Stands for `before`. Pass a dry run's to the real call.")
    pipeline_id: ID | None = field("Null in a dry run for a new pipeline.")


@strawberry.type
class Query:
    @strawberry.field(
        description="A pipeline's definition for `applyPipeline`: its connectors, config, schedule and flow, with "
        "names in place of ids, and no secrets.",
        graphql_type=JSON | None,
    )
    async def export_pipeline(self, info: Info, id: PipelineId) -> Json:
        return await info.context.read(exporting.export_pipeline, parse_id(id))


@strawberry.type
class Mutation:
    @strawberry.mutation(
        description="Create or change a pipeline, its connectors and its folders to match a definition: all of it, or "
        "nothing. A flow that changes must be valid. `INVALID` names each fault by its path in the definition.",
        graphql_type=AppliedPipeline | None,
    )
    async def apply_pipeline(
        self,
        info: Info,
        workspace_id: WorkspaceId,
        definition: Annotated[JSON, arg("As `exportPipeline` gives it. What it leaves out goes back to its default.")],
        pipeline_id: Annotated[
            ID | None, arg("The pipeline to change, if not the one with the definition's name.")
        ] = None,
        base: Annotated[
            str | None, arg("A dry run's `base`. If the pipeline has changed since, it is a `CONFLICT`.")
        ] = None,
        dry_run: Annotated[bool, arg("Check everything and answer, but change nothing.")] = False,
    ) -> applying.Applied:
        return await info.context.write(
            applying.apply_pipeline, parse_id(workspace_id), definition, parse_id(pipeline_id), base, dry_run
        )
