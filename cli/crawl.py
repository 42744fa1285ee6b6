"""`sluiceway crawl`: a connector, a pipeline and a run in one command."""

import hashlib
from contextlib import suppress
from typing import Annotated

import typer

from cli import lookup, options, runs
from cli.client import Client, Json
from cli.errors import CommandError, Refused
from cli.following import follow
from cli.report import conclude

commands = typer.Typer()

_INTERRUPTED = 130
_MAX_NAME_LENGTH = 200


@commands.command()
def crawl(
    url: Annotated[str, typer.Argument(help="A page, a sitemap or a feed.")],
    max_pages: Annotated[int | None, typer.Option(help="The most pages to fetch. [default: 1000]")] = None,
    max_depth: Annotated[int | None, typer.Option(help="How many links to follow. [default: 10 from a page]")] = None,
    concurrency: Annotated[int | None, typer.Option(help="Requests at once to one host. [default: 4]")] = None,
    confirm_removals: options.ConfirmRemovals = False,
    workspace: options.Workspace = None,
    as_json: options.AsJson = False,
) -> None:
    """Crawl a site into the knowledge base.

    Crawling the same URL again brings its documents up to date. Ctrl-C cancels the run.
    """
    client = Client()
    limits = {"maxPages": max_pages, "maxDepth": max_depth, "concurrency": concurrency}
    pipeline_id = _pipeline_for(client, lookup.workspace_id(client, workspace), url, limits)
    run = runs.start(client, pipeline_id, confirm_removals)
    try:
        run = follow(run)
    except KeyboardInterrupt:
        runs.stop(Client(), run["id"])
        raise CommandError("The run is cancelled. What it had saved stays.", _INTERRUPTED) from None
    conclude(run, as_json)


def _pipeline_for(client: Client, workspace_id: str, url: str, limits: Json) -> str:
    name = _name_for(url)
    given = {key: value for key, value in limits.items() if value is not None}
    for pipeline in lookup.pipelines_of(client, workspace_id, "id name config"):
        if pipeline["name"] == name:
            # A limit holds for one crawl. Whatever else was set through the API stays.
            config = {key: value for key, value in pipeline["config"].items() if key not in limits} | given
            if config != pipeline["config"]:
                update = (
                    "mutation ($id: ID!, $config: JSON) { updatePipeline(id: $id, input: {config: $config}) { id } }"
                )
                client(update, id=pipeline["id"], config=config)
            return str(pipeline["id"])
    return _create(client, {"workspaceId": workspace_id, "name": name}, url, given)


def _create(client: Client, place: Json, url: str, config: Json) -> str:
    connector = client(
        "mutation ($input: CreateConnectorInput!) { createConnector(input: $input) { id } }",
        input=place | {"type": "WEB", "config": {"urls": [url]}},
    )
    try:
        pipeline = client(
            "mutation ($input: CreatePipelineInput!) { createPipeline(input: $input) { id } }",
            input=place | {"connectorId": connector["id"], "config": config, "saveToKb": True},
        )
    except Refused:
        with suppress(Refused):
            client("mutation ($id: ID!) { deleteConnector(id: $id) }", id=connector["id"])
        raise
    return str(pipeline["id"])


def _name_for(url: str) -> str:
    if len(url) <= _MAX_NAME_LENGTH:
        return url
    ending = f"… {hashlib.sha256(url.encode(errors='replace')).hexdigest()[:12]}"
    return url[: _MAX_NAME_LENGTH - len(ending)] + ending
