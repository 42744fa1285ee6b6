"""`sluiceway upload`."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from cli import lookup, options
from cli.client import Client, Json, paged
from cli.errors import CommandError
from cli.folders import Folders
from cli.following import follow
from cli.formats import counted
from cli.report import RUN_FIELDS, outcomes
from cli.terminal import note, print_json, say

commands = typer.Typer()

# The server's limits. Checking them here spares sending what it would refuse.
_MAX_FILES = 1000
_MAX_BYTES = 100 << 20

_UPLOAD = f"""mutation ($id: ID!, $files: [Upload!]!, $folder: ID, $replace: Boolean!) {{
    uploadFiles(workspaceId: $id, files: $files, folderId: $folder, replace: $replace) {{ {RUN_FIELDS} }}
}}"""
_ITEMS = """query ($id: ID!, $outcome: ItemOutcome, $limit: Int!, $after: String) {
    run(id: $id) { items(outcome: $outcome, limit: $limit, after: $after) { nextCursor items { key reason } } }
}"""

Place = tuple[str, ...]


@commands.command()
def upload(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", exists=True, help="Files, or folders of them.")],
    folder: Annotated[str | None, typer.Option(help="Where to: an id, or a path such as Reports/2027.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace files of the same name.")] = False,
    workspace: options.Workspace = None,
    as_json: options.AsJson = False,
) -> None:
    """Upload files into the knowledge base.

    A folder keeps its name and its sub-folders. Hidden files in it are left out.
    """
    files = _files_by_place(paths)
    client = Client()
    workspace_id = lookup.workspace_id(client, workspace)
    folders = Folders(client, workspace_id) if folder or any(files) else None
    top = folders.find(folder, create=True) if folders and folder else None
    started = []
    for place, group in files.items():
        variables = {"id": workspace_id, "folder": folders and folders.make(top, place), "replace": replace}
        for first in range(0, len(group), _MAX_FILES):
            started.append((place, client.upload(_UPLOAD, group[first : first + _MAX_FILES], **variables)))

    runs = []
    for place, run in started:
        runs.append(follow(run))
        _note_unsaved(client, place, runs[-1])
    counts = {name: sum(run["resultsSummary"][name] for run in runs) for name in runs[0]["resultsSummary"]}
    if as_json:
        print_json(runs)
    else:
        say(outcomes(counts))
    for run in runs:
        if run["status"] == "CANCELLED":
            raise CommandError(f"The run {run['id']} was cancelled.")
        # Each folder is a run of its own, so one in which every file failed says nothing of the rest.
        if run["error"] and run["error"]["code"] != "ALL_ITEMS_FAILED":
            raise CommandError(f"The run {run['id']} failed. {run['error']['message']}")
    if failed := counts["failed"]:
        raise CommandError(f"{counted(failed, 'file')} could not be saved.")


def _files_by_place(paths: Sequence[Path]) -> dict[Place, list[Path]]:
    files: dict[Place, list[Path]] = defaultdict(list)
    for path in paths:
        for place, file in _walk(path) if path.is_dir() else [((), path)]:
            if file.stat().st_size > _MAX_BYTES:
                raise CommandError(f"{file} is larger than {_MAX_BYTES >> 20} MiB, so nothing was uploaded.")
            files[place].append(file)
    if not files:
        raise CommandError("There are no files in what was named.")
    return files


def _walk(top: Path) -> Iterator[tuple[Place, Path]]:
    def refuse(error: OSError) -> NoReturn:
        raise CommandError(f"Cannot read {error.filename}: {error.strerror}.")

    for folder, subfolders, names in os.walk(top, onerror=refuse):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        parts = (top.resolve().name, *Path(folder).relative_to(top).parts)
        place = tuple(os.fsencode(part).decode(errors="replace") for part in parts if part.strip())
        # Office keeps a file named ~$... beside each one that is open.
        shown = (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$")))
        yield from ((place, file) for file in shown if file.is_file())


def _note_unsaved(client: Client, place: Place, run: Json) -> None:
    for outcome in ("failed", "skipped", "filtered"):

        def read_page(size: int, after: str | None, outcome: str = outcome) -> Json:
            return dict(client(_ITEMS, id=run["id"], outcome=outcome.upper(), limit=size, after=after)["items"])

        for item in paged(read_page) if run["resultsSummary"][outcome] else ():
            note(f"{'/'.join((*place, item['key']))}: {outcome}: {item['reason']}")
