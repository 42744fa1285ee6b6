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
from cli.terminal import note

commands = typer.Typer()

_INTERRUPTED = 130
_MAX_NAME_LENGTH = 200
_PIPELINE_FIELDS = "id name config saveToKb connector { id config type { name } }"
_UPDATE = "mutation ($id: ID!, $config: JSON) { updatePipeline(id: $id, input: {config: $config}) { id } }"
_DELETE_CONNECTOR = "mutation ($id: ID!) { deleteConnector(id: $id) }"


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
    try:
        page = _page_of(url)
    except ValueError as fault:
        raise CommandError(f"The address {fault}.") from None
    client = Client()
    workspace_id = lookup.workspace_id(client, workspace)
    limits = {"maxPages": max_pages, "maxDepth": max_depth, "concurrency": concurrency}
    given = {key: value for key, value in limits.items() if value is not None}
    pipelines = list(lookup.pipelines_of(client, workspace_id, _PIPELINE_FIELDS))
    earlier = _earlier_pipeline(pipelines, url, page)
    pipeline = earlier or _create(client, {"workspaceId": workspace_id, "name": _name_for(url)}, url, given)
    # A limit holds for one crawl. Whatever else was set through the API stays.
    config = {key: value for key, value in pipeline["config"].items() if key not in limits} | given
    if config != pipeline["config"]:
        client(_UPDATE, id=pipeline["id"], config=config)
    run = runs.start(client, pipeline["id"], confirm_removals)
    try:
        run = follow(run)
    except KeyboardInterrupt:
        runs.stop(Client(), run["id"])
        raise CommandError("The run is cancelled. What it had saved stays.", _INTERRUPTED) from None
    if not earlier and run["status"] == "FAILED" and not run["resultsSummary"]["saved"]:
        with suppress(Refused):
            # The pipeline goes with it. A new client, because the server may have moved while the run was followed.
            Client()(_DELETE_CONNECTOR, id=pipeline["connector"]["id"])
            note("Nothing was saved, so the new pipeline and its run are not kept.")
    conclude(run, as_json)


def _page_of(url: str) -> tuple[str, str]:
    """The same for each spelling of one page. The scheme counts, so that https never reuses a crawl over http."""
    # Imported here, so that the other commands start without its libraries.
    from sluiceway.connectors.web.urls import parse

    address = parse(url)
    return address.origin, address.identity


def _earlier_pipeline(pipelines: list[Json], url: str, page: tuple[str, str]) -> Json | None:
    """Only one that is named as this command names them: any other has limits and effects of its own."""
    for pipeline in pipelines:
        if pipeline["name"] == _name_for(url):
            return pipeline
    rival = None
    for pipeline in pipelines:
        match pipeline["connector"]:
            case {"type": {"name": "WEB"}, "config": {"urls": [first, *_]}} if _page_of(first) == page:
                if pipeline["name"] == _name_for(first):
                    note(f'Using the pipeline "{pipeline["name"]}", which starts at the same page.')
                    return pipeline
                if pipeline["saveToKb"]:
                    rival = pipeline
    if rival:
        note(f'The pipeline "{rival["name"]}" starts at the same page, so search may find each page twice.')
    return None


def _create(client: Client, place: Json, url: str, config: Json) -> Json:
    connector = client(
        "mutation ($input: CreateConnectorInput!) { createConnector(input: $input) { id } }",
        input=place | {"type": "WEB", "config": {"urls": [url]}},
    )
    try:
        pipeline = client(
            f"mutation ($input: CreatePipelineInput!) {{ createPipeline(input: $input) {{ {_PIPELINE_FIELDS} }} }}",
            input=place | {"connectorId": connector["id"], "config": config, "saveToKb": True},
        )
    except Refused:
        with suppress(Refused):
            client(_DELETE_CONNECTOR, id=connector["id"])
        raise
    return dict(pipeline)


def _name_for(url: str) -> str:
    if len(url) <= _MAX_NAME_LENGTH:
        return url
    ending = f"… {hashlib.sha256(url.encode(errors='replace')).hexdigest()[:12]}"
    return url[: _MAX_NAME_LENGTH - len(ending)] + ending
