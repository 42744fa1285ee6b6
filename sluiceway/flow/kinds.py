"""What a flow needs to know about node types, which live a layer above it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol
from uuid import UUID

from models import Json

INPUT = "input"
OUTPUT = "output"
# Where a fault of a node as a whole is reported, in place of a parameter's name.
ROOT = "root"
NO_SUCH_FOLDER = "there is no such folder in this workspace"
NO_SUCH_CONNECTOR = "there is no such connector in this workspace"


class Handle(NamedTuple):
    name: str
    label: str | None = None


ONE_OUTPUT = (Handle(OUTPUT),)


class Inspection(NamedTuple):
    """What a node's params come to, right or wrong."""

    outputs: tuple[Handle, ...] = ()
    # Each with the name of the parameter that it is about.
    faults: tuple[tuple[str, str], ...] = ()
    folders: tuple[tuple[str, UUID], ...] = ()
    # Each also with the connector type that it must have.
    connectors: tuple[tuple[str, UUID, str], ...] = ()


class Revision(NamedTuple):
    """A node's params after an edit, and what the edit does to its edges."""

    params: Json
    # From an output to the one that takes its place, or None where it is gone. Edges on the others stay.
    moves: Mapping[str, str | None] = {}


def merge_params(before: Json, changes: Json) -> Json:
    """Key by key. Null takes a key away."""
    return {key: value for key, value in (before | changes).items() if key not in changes or value is not None}


class Kind(Protocol):
    param_names: Sequence[str]
    why_no_outputs: str

    def inspect(self, params: Json) -> Inspection: ...

    def revise(self, before: Json, changes: Json) -> Revision: ...


Kinds = Mapping[str, Kind]
