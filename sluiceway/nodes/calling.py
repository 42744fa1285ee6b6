"""What the nodes that call a service have in common."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated
from uuid import UUID

from pydantic import BeforeValidator, StringConstraints

from sluiceway.document import Document
from sluiceway.flow.kinds import NO_SUCH_CONNECTOR
from sluiceway.infra.inputs import MAX_NAME_LENGTH


def _an_id(id: object) -> UUID:
    try:
        return UUID(str(id))
    except ValueError:
        raise ValueError(NO_SUCH_CONNECTOR) from None


ConnectorId = Annotated[UUID, BeforeValidator(_an_id)]
MetadataKey = Annotated[str, StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH)]


def with_metadata(document: Document, more: Mapping[str, object]) -> Document:
    return replace(document, metadata={**document.metadata, **more})
