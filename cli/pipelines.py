"""`sluiceway pipelines`."""

import json

import typer

from cli import as_code, lookup, options
from cli.client import Client, Json
from cli.formats import moment, words
from cli.terminal import print_facts, print_json, print_table, say

commands = typer.Typer(help="List and inspect pipelines, and keep them as files.", no_args_is_help=True)
commands.add_typer(as_code.commands)

_FIELDS = """
    id name enabled saveToKb scheduleCron scheduleTimezone nextScheduledAt createdAt updatedAt
    connector { id name type { name } }
    lastRun { id status createdAt }
"""
_PIPELINE = f"""query ($id: ID!) {{ pipeline(id: $id) {{
    {_FIELDS} config editRevision valid
    destinationFolder {{ id name }}
    nodes {{ id type name params }}
    edges {{ id source sourceHandle target }}
    errors {{ nodes {{ nodeId field message }} edges pipeline }}
}} }}"""


@commands.command("list")
def list_pipelines(
    limit: options.Limit = 200, workspace: options.Workspace = None, as_json: options.AsJson = False
) -> None:
    """List a workspace's pipelines."""
    client = Client()
    pipelines = list(lookup.pipelines_of(client, lookup.workspace_id(client, workspace), _FIELDS, limit))
    if as_json:
        print_json(pipelines)
    elif pipelines:
        rows = ([each["id"], each["name"], _schedule(each), _last_run(each)] for each in pipelines)
        print_table(["Id", "Name", "Schedule", "Last run"], rows)
    else:
        say("There are no pipelines. `sluiceway crawl URL` makes one.")


@commands.command()
def show(pipeline: options.Pipeline, workspace: options.Workspace = None, as_json: options.AsJson = False) -> None:
    """Show a pipeline and its flow."""
    client = Client()
    found = client(_PIPELINE, id=lookup.pipeline_id(client, pipeline, workspace))
    if as_json:
        print_json(found)
        return
    connector, folder = found["connector"], found["destinationFolder"]
    print_facts(
        {
            "Pipeline": found["id"],
            "Name": found["name"],
            "Connector": connector and f"{connector['name']} ({connector['type']['name']})",
            "Config": json.dumps(found["config"], ensure_ascii=False),
            "Saves to": "the knowledge base" if found["saveToKb"] else "each run's result file",
            "Folder": folder and folder["name"],
            "Schedule": _schedule(found),
            "Next run": moment(found["nextScheduledAt"]),
            "Last run": _last_run(found),
        }
    )
    say()
    _print_flow(found)


def _print_flow(pipeline: Json) -> None:
    names = {node["id"]: node["name"] for node in pipeline["nodes"]}
    wires: dict[str, list[str]] = {}
    for edge in pipeline["edges"]:
        wire = f"{edge['sourceHandle']}: {names.get(edge['target'], edge['target'])}"
        wires.setdefault(edge["source"], []).append(wire)
    rows = ([node["name"], node["type"], ", ".join(wires.get(node["id"], ()))] for node in pipeline["nodes"])
    print_table(["Node", "Type", "Leads to"], rows)
    if not pipeline["valid"]:
        say()
        say("It cannot run until these are mended:")
        for message in pipeline["errors"]["pipeline"]:
            say(f"  {message}")
        for error in pipeline["errors"]["nodes"]:
            say(f"  {names.get(error['nodeId'], error['nodeId'])}, {error['field']}: {error['message']}")
        for edge_id in pipeline["errors"]["edges"]:
            say(f"  The edge {edge_id}")


def _schedule(pipeline: Json) -> str:
    if not pipeline["scheduleCron"]:
        return "manual"
    return f"{pipeline['scheduleCron']} {pipeline['scheduleTimezone']}{'' if pipeline['enabled'] else ' (disabled)'}"


def _last_run(pipeline: Json) -> str | None:
    run = pipeline["lastRun"]
    return f"{words(run['status'])}, {moment(run['createdAt'])}" if run else None
