from typing import Annotated

import strawberry
from strawberry import Parent

import models
from graph.context import Info
from graph.documents import Document, InFolder, OfPipeline, Subfolders, WithTag
from graph.pages import Limit
from graph.values import arg, field, parse_id
from sluiceway.knowledge.filters import Filter
from sluiceway.knowledge.search import hits
from sluiceway.knowledge.search.query import MAX_QUERY_LENGTH

SearchText = Annotated[
    str,
    arg(
        'Words or a whole question. A document must have each `"quoted phrase"`, and no `-word` or `-"phrase"`. '
        f"Any text is accepted, and its first {MAX_QUERY_LENGTH:,} characters count."
    ),
]


@strawberry.type(description="A document that a search found, with its best passage.")
class SearchHit:
    document: Document = field("What was found. A search returns each document once.")
    heading: str | None = field("The nearest heading above the passage, as plain text. Null if there is none.")
    passage: str = field("The part of the document that answers best, as Markdown.")
    snippet: str = field("About 280 characters of the passage around the words found, on one line, for a list of hits.")
    score: float = field("Higher is better. Scores compare within one search only.")


@strawberry.type
class WorkspaceSearch:
    @strawberry.field(description="The documents that best answer a query, best first.", graphql_type=list[SearchHit])
    @staticmethod
    async def search(
        workspace: Parent[models.Workspace],
        info: Info,
        query: SearchText,
        limit: Limit = 10,
        pipeline_id: OfPipeline = None,
        folder_id: InFolder = None,
        subfolders: Subfolders = True,
        tag: WithTag = None,
    ) -> list[hits.Hit]:
        filter = Filter(parse_id(pipeline_id), parse_id(folder_id), tag, subfolders)
        return await info.context.read(hits.search, workspace.id, query, filter, limit)
