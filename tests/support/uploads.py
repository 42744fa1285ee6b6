"""Uploads by the GraphQL multipart request specification."""

from contextlib import suppress

import pytest

from tests.support.answers import Refused, decode, encode, value_of
from tests.support.client import RUN_FIELDS
from tests.support.reports import ITEMS

UPLOAD = """mutation ($workspaceId: ID!, $files: [Upload!]!, $folderId: ID, $replace: Boolean! = false) {
    uploadFiles(workspaceId: $workspaceId, files: $files, folderId: $folderId, replace: $replace) {
        FIELDS pipeline { id }
    }
}""".replace("FIELDS", RUN_FIELDS)
_DOCUMENTS = """query ($id: ID!) { workspace(id: $id) {
    folders { id name parent { id } }
    documents(limit: 200) { items {
        id key title markdown folder { id } createdBy { id } original { name size sha256 url }
    } }
} }"""
_CREATE_FOLDER = """mutation ($id: ID!, $name: String!, $parent: ID) {
    createFolder(workspaceId: $id, name: $name, parentId: $parent) { id }
}"""
END = b"--boundary--\r\n"


def head(field_name, file_name=None, media_type=None):
    lines = f'--boundary\r\nContent-Disposition: form-data; name="{field_name}"'
    lines += "" if file_name is None else f'; filename="{file_name}"'
    lines += f"\r\nContent-Type: {media_type}" if media_type else ""
    return f"{lines}\r\n\r\n".encode()


def part(field_name, content, *about):
    return head(field_name, *about) + (content.encode() if isinstance(content, str) else content) + b"\r\n"


def opening(api, count, **variables):
    """The parts `operations` and `map`, for files in the parts 0, 1 and so on."""
    variables = {"workspaceId": api.workspace_id, "files": [None] * count, **variables}
    places = {number: [f"variables.files.{number}"] for number in range(count)}
    return part("operations", encode({"query": UPLOAD, "variables": variables})) + part("map", encode(places))


async def post(api, body):
    """The value that answers a body, which is bytes or an async iterator of them. An error raises `Refused`."""
    headers = api.headers | {"Content-Type": "multipart/form-data; boundary=boundary"}
    async with api.http.post(f"{api.url}/graphql", data=body, headers=headers) as response:
        return value_of(decode(await response.text()))


async def submit(api, *files, **variables):
    """Each file is its name, its content, and perhaps a media type. Returns the run as it is at once."""

    async def body():
        yield opening(api, len(files), **variables)
        for number, (name, content, *media_type) in enumerate(files):
            yield part(number, content, name, *media_type)
        yield END

    return await post(api, body())


async def upload(api, *files, **variables):
    """The run at its end."""
    run = await submit(api, *files, **variables)
    return type(run)(run | await api.wait(run.id))


async def refused(sending):
    with pytest.raises(Refused) as caught:
        await sending
    return caught.value


async def filed(api):
    """The workspace's documents, each under its folders' names and the last part of its key."""
    workspace = await api(_DOCUMENTS, id=api.workspace_id)
    folders = {folder.id: folder for folder in workspace.folders}

    def path(folder):
        return f"{path(folders[folder.id].parent)}{folders[folder.id].name}/" if folder else ""

    documents = {path(each.folder) + each.key.rpartition("/")[2]: each for each in workspace.documents.items}
    assert len(documents) == len(workspace.documents.items), "Two documents have one name in one folder"
    return documents


async def texts(api):
    return {path: document.markdown for path, document in (await filed(api)).items()}


async def reasons(api, run, outcome="FAILED"):
    return {item.key: item.reason for item in (await api(ITEMS, id=run.id)).items.items if item.outcome == outcome}


async def new_folder(api, name, parent=None):
    return (await api(_CREATE_FOLDER, id=api.workspace_id, name=name, parent=parent)).id


def stored(stack, api):
    """The sizes of the files that the workspace has in the blob store."""
    while True:
        with suppress(FileNotFoundError):  # A worker may be deleting some.
            files = (stack.settings.data_dir / "blobs" / api.workspace_id).rglob("*")
            return sorted(file.stat().st_size for file in files if file.is_file())
