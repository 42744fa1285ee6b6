from dataclasses import replace
from typing import Annotated
from uuid import UUID

from pydantic import Field, JsonValue, StringConstraints, field_validator

from sluiceway.flow.kinds import NO_SUCH_FOLDER
from sluiceway.infra.inputs import MAX_NAME_LENGTH
from sluiceway.nodes.node import Document, Emit, Io, JsonModel, Node

Tag = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)]


class LabelParams(JsonModel):
    tags: list[Tag] = Field(default_factory=list)
    """Added to the document's tags."""
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    """Merged into the document's metadata, key by key."""
    folder_id: UUID | None = None
    """A folder of this workspace to file the document in, in place of the pipeline's destination."""

    @field_validator("folder_id", mode="before")
    @classmethod
    def _an_id(cls, id: object) -> UUID | None:
        try:
            return None if id is None else UUID(str(id))
        except ValueError:
            raise ValueError(NO_SUCH_FOLDER) from None


class Label(Node[LabelParams]):
    """Tags a document, adds to its metadata, and files it in a folder."""

    Params = LabelParams
    folder_params = ("folderId",)

    async def process(self, document: Document, io: Io) -> Emit:
        labelled = replace(
            document,
            tags=tuple(dict.fromkeys((*document.tags, *self.params.tags))),
            metadata={**document.metadata, **self.params.metadata},
            folder_id=self.params.folder_id or document.folder_id,
        )
        return Emit(labelled)
