"""Executes plain scalar fields without the paths, infos and argument maps that graphql-core builds for each one.

They are nearly all the fields of a list. Whatever is out of the ordinary, such as a fault, is left to graphql-core.
This leans on private API of both libraries, so their versions are pinned, and a test compares it with the stock one.
"""

from collections.abc import Awaitable, Callable
from functools import cache
from operator import attrgetter
from typing import Any, TypeGuard

from graphql import GraphQLNonNull, GraphQLObjectType, Undefined, get_nullable_type, is_leaf_type
from graphql.execution.collect_fields import GroupedFieldSet
from graphql.pyutils import AwaitableOrValue, Path
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext
from strawberry.schema.schema_converter import GraphQLCoreConverter

# How to read the value, how to serialise it, and whether it may be null.
PlainField = tuple[Callable[[Any], Any], Callable[[Any], Any], bool]


class Executor(StrawberryGraphQLCoreExecutionContext):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.is_awaitable = _is_awaitable

    def execute_fields(
        self,
        parent_type: GraphQLObjectType,
        source_value: Any,
        path: Path | None,
        grouped_field_set: GroupedFieldSet,
        position_context: Any,
    ) -> AwaitableOrValue[dict[str, Any]]:
        plain = _plain_fields(parent_type)
        results: dict[str, Any] = {}
        others = {}
        for key, details in grouped_field_set.items():
            field = plain.get(details[0].node.name.value)
            # Each key goes in now, so that the answer keeps the query's order.
            results[key] = value = _value(source_value, *field) if field else Undefined
            if value is Undefined:
                others[key] = details
        if not others:
            return results
        rest: Any = super().execute_fields(parent_type, source_value, path, others, position_context)
        return _merged(results, rest) if self.is_awaitable(rest) else results | rest


def _is_awaitable(value: Any) -> TypeGuard[Awaitable[Any]]:
    # Asked of the class, as `await` does: a database row takes long to say that it lacks an attribute.
    return hasattr(type(value), "__await__")


async def _merged(results: dict[str, Any], rest: Any) -> dict[str, Any]:
    results.update(await rest)
    return results


def _value(source: Any, read: Callable[[Any], Any], serialise: Callable[[Any], Any], nullable: bool) -> Any:
    try:
        value = read(source)
        if value is None:
            return None if nullable else Undefined
        return serialise(value)
    except Exception:
        return Undefined


@cache
def _plain_fields(type: GraphQLObjectType) -> dict[str, PlainField]:
    plain: dict[str, PlainField] = {}
    for name, field in type.fields.items():
        definition = field.extensions.get(GraphQLCoreConverter.DEFINITION_BACKREF)
        leaf: Any = get_nullable_type(field.type)
        if definition is not None and definition.is_basic_field and is_leaf_type(leaf):
            nullable = not isinstance(field.type, GraphQLNonNull)
            plain[name] = (attrgetter(definition.python_name), leaf.coerce_output_value, nullable)
    return plain
