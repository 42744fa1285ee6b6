"""Counts the objects in an answer's lists as they are read. The cost can only guess at a list with no `limit`."""

from collections.abc import Awaitable, Callable, Sized
from inspect import iscoroutine
from typing import Any

import graphql
from graphql import GraphQLObjectType, GraphQLResolveInfo, GraphQLSchema

from graph.context import Operation
from sluiceway.errors import Limit


def count_listed_objects(schema: GraphQLSchema) -> None:
    for type in schema.type_map.values():
        # The types of introspection belong to every schema in the process.
        if isinstance(type, GraphQLObjectType) and not graphql.is_introspection_type(type):
            for field in type.fields.values():
                is_list = graphql.is_list_type(graphql.get_nullable_type(field.type))
                if field.resolve and is_list and graphql.is_composite_type(graphql.get_named_type(field.type)):
                    field.resolve = _counting(field.resolve)


def _counting(resolve: Callable[..., Any]) -> Callable[..., Any]:
    def resolve_and_count(parent: object, info: "GraphQLResolveInfo[Any]", /, **arguments: object) -> object:
        _count(info.context, ())
        listed = resolve(parent, info, **arguments)
        return _count_later(info.context, listed) if iscoroutine(listed) else _count(info.context, listed)

    return resolve_and_count


async def _count_later(operation: Operation, listed: Awaitable[Sized | None]) -> Sized | None:
    return _count(operation, await listed)


def _count(operation: Operation, listed: Sized | None) -> Sized | None:
    operation.listed_objects += len(listed or ())
    if operation.listed_objects > (most := operation.caller.services.settings.max_answer_objects):
        raise Limit(f"The answer would list more than {most:,} objects. Select less.", limit="answerSize")
    return listed
