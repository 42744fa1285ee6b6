from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import UUID


@dataclass(frozen=True)
class Document:
    """What travels through a flow. Nodes change it with `dataclasses.replace`."""

    key: str
    title: str
    markdown: str
    tags: tuple[str, ...] = ()
    metadata: Mapping[str, object] = field(default_factory=dict)
    # None means the pipeline's destination.
    folder_id: UUID | None = None
