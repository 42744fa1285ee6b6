"""Executes plain scalar fields without the paths, infos and argument maps that graphql-core builds for each one.

They are nearly all the fields of a list. Whatever is out of the ordinary, such as a fault, is left to graphql-core.
This leans on private API of both libraries, so their versions are pinned, and a test compares it with the stock one.
"""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, TypeGuard

from graphql import (
    GraphQLEnumType,
    GraphQLField,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLResolveInfo,
    get_nullable_type,
    is_leaf_type,
)
from graphql.execution.collect_fields import FieldDetailsList, GroupedFieldSet
from graphql.pyutils import AwaitableOrValue, Path
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext
from strawberry.schema.schema_converter import GraphQLCoreConverter

# From an object to a field's serialised value. It raises for whatever is out of the ordinary.
PlainField = Callable[[Any], Any]


class Executor(StrawberryGraphQLCoreExecutionContext):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.is_awaitable = _is_awaitable

    def complete_iterable_value(
        self,
        item_type: GraphQLOutputType,
        field_details_list: FieldDetailsList,
        info: "GraphQLResolveInfo[Any]",
        path: Path,
        items: Iterable[Any],
        position_context: Any,
    ) -> AwaitableOrValue[list[Any]]:
        type = get_nullable_type(item_type)
        if isinstance(type, GraphQLObjectType) and isinstance(items, list) and items:
            plain = _plain_fields(type)
            # A field that is not plain is a KeyError.
            with suppress(Exception):
                selected = self.collect_subfields(type, field_details_list).grouped_field_set
                fields = {key: plain[details[0].node.name.value] for key, details in selected.items()}
                if fields:
                    return [{key: value_of(item) for key, value_of in fields.items()} for item in items]
        return super().complete_iterable_value(item_type, field_details_list, info, path, items, position_context)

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
            # Each key goes in now, so that the answer keeps the query's order.
            results[key] = None
            try:
                results[key] = plain[details[0].node.name.value](source_value)
            except Exception:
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


@cache
def _plain_fields(type: GraphQLObjectType) -> dict[str, PlainField]:
    plain: dict[str, PlainField] = {}
    for name, field in type.fields.items():
        definition = field.extensions.get(GraphQLCoreConverter.DEFINITION_BACKREF)
        if definition is not None and definition.is_basic_field and is_leaf_type(get_nullable_type(field.type)):
            plain[name] = _plain_field(definition.python_name, field)
    return plain


def _plain_field(attribute: str, field: GraphQLField) -> PlainField:
    leaf: Any = get_nullable_type(field.type)
    serialise, required = leaf.coerce_output_value, isinstance(field.type, GraphQLNonNull)
    if isinstance(leaf, GraphQLEnumType):  # Strawberry goes through all of an enum's values each time.
        serialise = lru_cache(typed=True)(serialise)

    def value_of(source: Any) -> Any:
        if (value := getattr(source, attribute)) is not None:
            return serialise(value)
        if required:
            raise ValueError(attribute)
        return None

    return value_of
