"""From what a person typed, an id or a name, to an id."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from uuid import UUID

from cli.client import Client, Json, paged
from cli.errors import CommandError
from cli.terminal import note


def workspace_id(client: Client, typed: str | None, *, may_assume: bool = True) -> str:
    workspaces: list[Json] = client("{ viewer { workspaces { id name } } }")["workspaces"]
    if typed is not None:
        return _one("workspace", typed, workspaces)
    if not workspaces:
        raise CommandError("This token reaches no workspace. Create one, or ask to be made a member.")
    if len(workspaces) > 1:
        if not may_assume:
            raise CommandError("This token reaches several workspaces. Name one with --workspace.")
        note(f'Using the workspace "{workspaces[0]["name"]}". Choose another with --workspace.')
    return str(workspaces[0]["id"])


def pipeline_id(client: Client, typed: str, workspace: str | None, *, may_assume: bool = True) -> str:
    with suppress(ValueError):
        return str(UUID(typed))
    pipelines = pipelines_of(client, workspace_id(client, workspace, may_assume=may_assume), "id name")
    return _one("pipeline", typed, list(pipelines))


def pipelines_of(client: Client, workspace_id: str, fields: str, limit: int | None = None) -> Iterator[Json]:
    query = f"""query ($id: ID!, $limit: Int!, $after: String) {{
        workspace(id: $id) {{ pipelines(limit: $limit, after: $after) {{ nextCursor items {{ {fields} }} }} }}
    }}"""
    return paged(lambda size, after: client(query, id=workspace_id, limit=size, after=after)["pipelines"], limit)


def _one(kind: str, typed: str, candidates: Sequence[Json]) -> str:
    ids: list[str] = [each["id"] for each in candidates if typed in (each["id"], each["name"])]
    if not ids:
        names = {each["name"].casefold(): each["name"] for each in candidates}
        close = difflib.get_close_matches(typed.casefold(), names, n=1, cutoff=0.75)
        advice = f' Did you mean "{names[close[0]]}"?' if close else ""
        raise CommandError(f'There is no {kind} with the id or name "{typed}".{advice}')
    if len(ids) > 1:
        raise CommandError(f'Several {kind}s are called "{typed}". Give one of their ids: {", ".join(ids)}.')
    return ids[0]
