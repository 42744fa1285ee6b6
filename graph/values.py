"""Scalars, and the small translations between GraphQL's values and the rules'."""

from datetime import UTC, datetime
from typing import Annotated, Any, NewType, TypeVar, overload
from uuid import UUID

import orjson
import strawberry
from graphql import Undefined, ValueNode, value_from_ast_untyped
from strawberry import ID
from strawberry.scalars import JSON
from strawberry.types.arguments import StrawberryArgumentAnnotation

from sluiceway.errors import NotFound
from sluiceway.infra.inputs import KEEP, Keep

T = TypeVar("T")

BigInt = NewType("BigInt", int)

# A key in the `metadata` of a field that tells where a log stood before the operation read anything else.
LOG_POSITION = "log position"


def _write_moment(moment: datetime) -> str:
    # The same text as `isoformat` gives, in a fourth of the time.
    return orjson.dumps(moment)[1:-1].decode()


def _parse_moment(value: str) -> datetime:
    moment = datetime.fromisoformat(value)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _parse_json(value: Any) -> Any:
    """A variable that was not given is left out of an object, and is null in a list."""
    if isinstance(value, dict):
        return {key: _parse_json(member) for key, member in value.items() if member is not Undefined}
    return (
        [_parse_json(member) for member in value] if isinstance(value, list) else None if value is Undefined else value
    )


def _parse_json_literal(node: ValueNode, variables: Any = None) -> Any:
    return _parse_json(value_from_ast_untyped(node, variables))


SCALARS: dict[object, Any] = {
    JSON: strawberry.scalar(
        name="JSON",
        serialize=lambda value: value,
        parse_value=lambda value: value,
        parse_literal=_parse_json_literal,
        description="Any JSON value. Keys inside it are camelCase.",
    ),
    BigInt: strawberry.scalar(
        name="BigInt",
        serialize=int,
        parse_value=int,
        description="A whole number of up to 64 bits, sent as a JSON number.",
    ),
    datetime: strawberry.scalar(
        name="DateTime",
        serialize=_write_moment,
        parse_value=_parse_moment,
        description="A moment in ISO 8601, such as `2030-05-17T08:00:00+00:00`. Without an offset it is read as UTC.",
    ),
}


def arg(description: str) -> StrawberryArgumentAnnotation:
    return strawberry.argument(description=description)


def field(description: str, **options: Any) -> Any:
    """A field that is a plain attribute of what the rule returned."""
    return strawberry.field(description=description, **options)


WorkspaceId = Annotated[ID, arg("The workspace's id.")]
ConnectorId = Annotated[ID, arg("The connector's id.")]
PipelineId = Annotated[ID, arg("The pipeline's id.")]
RunId = Annotated[ID, arg("The run's id.")]
BaseRevision = Annotated[
    int | None,
    arg(
        "The `editRevision` that this edit was based on. If it is stale, the edit is a `CONFLICT` with "
        "`currentRevision`."
    ),
]


@overload
def parse_id(id: ID) -> UUID: ...
@overload
def parse_id(id: ID | None) -> UUID | None: ...
def parse_id(id: ID | None) -> UUID | None:
    """A malformed id becomes one that nothing has, so each rule reports it as it does any unknown id."""
    try:
        return None if id is None else UUID(id)
    except ValueError:
        return UUID(int=0)


def given(value: T) -> T | Keep:
    """A field of an update: left out means keep."""
    return KEEP if value is strawberry.UNSET else value


def given_id(id: ID | None) -> UUID | Keep | None:
    return KEEP if id is strawberry.UNSET else parse_id(id)


def present(value: T | None, kind: str) -> T:
    """What a non-null field refers to, unless it was deleted a moment ago."""
    if value is None:
        raise NotFound(kind)
    return value
