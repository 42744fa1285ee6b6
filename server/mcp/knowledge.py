"""Reading the knowledge base."""

from pydantic import Field

from models import Json
from server.mcp.api import Api
from server.mcp.arguments import WorkspaceId
from server.mcp.bounds import Sized
from server.mcp.tool import Effect, Tool
from server.mcp.workspace import workspace_id
from sluiceway.errors import Invalid
from sluiceway.infra.inputs import JsonModel

_CHARACTERS_AT_ONCE = 16_000


class Search(JsonModel):
    query: str
    """Words or a question. "An exact phrase" goes in quotes, and -word leaves out what has it."""
    limit: int = Field(default=5, ge=1, le=20)
    pipeline_id: str | None = None
    """Only what this pipeline saved."""
    folder_id: str | None = None
    """Only what lies in this folder or below it."""
    tag: str | None = None
    """Only what has this tag."""
    workspace_id: WorkspaceId = None


async def search(api: Api, arguments: Search) -> Json:
    """Searches the knowledge base by words, not by meaning, so try other words if nothing fits. Gives the best
    documents first, each with its best passage. A document's `key` is its address, to cite.
    """
    query = """query ($workspaceId: ID!, $query: String!, $limit: Int!, $pipelineId: ID, $folderId: ID, $tag: String) {
        workspace(id: $workspaceId) {
            search(query: $query, limit: $limit, pipelineId: $pipelineId, folderId: $folderId, tag: $tag) {
                document { id key title tags } heading passage
            }
        }
    }"""
    place = {"workspaceId": await workspace_id(api, arguments.workspace_id)}
    return {"hits": (await api(query, **arguments.model_dump(by_alias=True) | place))["search"]}


class ReadDocument(JsonModel):
    document_id: str
    """From search or get_run."""
    offset: int = Field(default=0, ge=0)
    """The character to start at: the last answer's `nextOffset`."""


async def read_document(api: Api, arguments: ReadDocument) -> Json:
    """Gives a document's details, and 16,000 characters of its Markdown from `offset` on. While `nextOffset` is not
    null there is more: call again with it as `offset`.
    """
    document: Json = await api(
        "query ($id: ID!) { document(id: $id) { id key title tags metadata updatedAt removedAt markdown } }",
        id=arguments.document_id,
    )
    text, end = document.pop("markdown"), arguments.offset + _CHARACTERS_AT_ONCE
    if arguments.offset > len(text):
        raise Invalid({"offset": f"is past the end of the document, which has {len(text)} characters"})
    return document | {
        "totalCharacters": len(text),
        "nextOffset": end if end < len(text) else None,
        "markdown": Sized(text[arguments.offset : end]),
    }


TOOLS = [
    Tool(search, Effect.READS, "read_document gives the whole of a hit's document."),
    Tool(read_document, Effect.READS),
]
