"""Parses and validates each query text once. Clients send the same few again and again."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import graphql
from graphql import DocumentNode, GraphQLError, GraphQLSchema, OperationType
from strawberry.extensions import SchemaExtension

_CACHED_QUERIES = 256


@lru_cache(maxsize=_CACHED_QUERIES)
def parse(query: str) -> DocumentNode:
    return graphql.parse(query)


@lru_cache(maxsize=_CACHED_QUERIES)
def _validate(schema: GraphQLSchema, query: str) -> list[GraphQLError]:
    return graphql.validate(schema, parse(query))


def is_valid_subscription(schema: GraphQLSchema, query: str, operation_name: str | None) -> bool:
    try:
        operation = graphql.get_operation_ast(parse(query), operation_name)
    except (GraphQLError, RecursionError):
        return False
    return operation is not None and operation.operation is OperationType.SUBSCRIPTION and not _validate(schema, query)


class CachedParsing(SchemaExtension):
    def on_parse(self) -> Iterator[None]:
        # Strawberry reports a syntax error properly only when its own parser meets it.
        with suppress(GraphQLError, RecursionError):
            self.execution_context.graphql_document = parse(self.execution_context.query or "")
        yield

    def on_validate(self) -> Iterator[None]:
        context = self.execution_context
        context.pre_execution_errors = _validate(context.schema._schema, context.query or "")
        yield
