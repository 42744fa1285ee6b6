"""What a node type is. A package that adds one needs this module alone."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar
from uuid import UUID

from models import Json
from sluiceway.connectors.io import Io
from sluiceway.connectors.services.service import Service
from sluiceway.document import Document
from sluiceway.flow.kinds import ONE_OUTPUT, OUTPUT, Handle, Revision, merge_params
from sluiceway.infra.inputs import JsonModel

__all__ = ["Document", "Drop", "Emit", "Handle", "Io", "JsonModel", "Node", "Revision"]

P = TypeVar("P", bound=JsonModel)


@dataclass(frozen=True)
class Emit:
    document: Document
    output: str = OUTPUT


@dataclass(frozen=True)
class Drop:
    # Users read it in the run's items.
    reason: str


class Node(ABC, Generic[P]):
    """A subclass's docstring is published as the type's description. One instance serves many documents at once."""

    Params: type[P]
    # Whether it does anything outside the process. A preview does not call such a node.
    has_effects: ClassVar[bool] = False
    # Raise it when the same params give another result, so that runs handle unchanged documents again.
    version: ClassVar[int] = 1
    # The params that hold a folder's id, which must lie in the pipeline's workspace.
    folder_params: ClassVar[Sequence[str]] = ()
    # The params that hold a SERVICE connector's id, each with the type that it must have. See `services`.
    connector_params: ClassVar[Sequence[tuple[str, str]]] = ()
    # Completes "It has no outputs, because ...".
    why_no_outputs: ClassVar[str] = "its params give it none"

    # The connectors that its params name, set before the first document. A node that calls one has effects.
    services: Mapping[UUID, Service]

    def __init__(self, params: P) -> None:
        self.params = params

    @staticmethod
    def outputs(params: Json) -> Sequence[Handle]:
        """Asked even when the params are wrong, so that a node can be wired before it is finished."""
        return ONE_OUTPUT

    @staticmethod
    def revise(before: Json, changes: Json) -> Revision:
        """Merge an edit into the stored params, without changing either argument."""
        return Revision(merge_params(before, changes))

    @abstractmethod
    async def process(self, document: Document, io: Io) -> Emit | Drop:
        """Raise `sluiceway.errors.ItemFailure` to fail this one document with a reason."""
