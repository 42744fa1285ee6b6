"""The whole schema, and what happens around each operation: authentication before it, error codes after."""

from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from typing import Any, cast

import strawberry
from graphql import GraphQLError
from strawberry.schema.config import StrawberryConfig
from strawberry.tools import merge_types
from strawberry.types.execution import ExecutionContext, ExecutionResult
from strawberry.types.graphql import OperationType

from graph import (
    accounts,
    as_code,
    comparisons,
    connectors,
    documents,
    flow_edits,
    folders,
    nodes,
    pipelines,
    preview,
    runs,
    schedules,
    streams,
    subscriptions,
    tokens,
    webhooks,
    workspaces,
)
from graph.context import Caller, Operation
from graph.errors import coded
from graph.parsing import CachedParsing, is_valid_subscription
from graph.values import SCALARS

_SUBJECTS = (
    *(accounts, tokens, workspaces, connectors, pipelines, schedules, nodes, flow_edits, preview, as_code),
    *(runs, comparisons, folders, documents, webhooks, subscriptions),
)


class Schema(strawberry.Schema):
    """Its context value is a Caller."""

    async def execute(
        self,
        query: str | None,
        variable_values: dict[str, Any] | None = None,
        context_value: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> ExecutionResult:
        return _with_codes(await super().execute(query, variable_values, await _begin(context_value), *args, **kwargs))

    async def stream(
        self,
        query: str | None,
        variable_values: dict[str, Any] | None = None,
        context_value: Any = None,
        root_value: Any = None,
        operation_name: str | None = None,
        operation_extensions: dict[str, Any] | None = None,
        allowed_operation_types: Iterable[OperationType] | None = None,
    ) -> AsyncGenerator[ExecutionResult, None]:
        operation = await _begin(context_value)
        if query and is_valid_subscription(self._schema, query, operation_name):
            return streams.Subscription(self, query, operation_name, variable_values, operation).results()
        results = await super().stream(
            query, variable_values, operation, root_value, operation_name, operation_extensions, allowed_operation_types
        )
        return _each_with_codes(cast("AsyncGenerator[ExecutionResult, None]", results))

    def process_errors(self, errors: list[GraphQLError], execution_context: ExecutionContext | None = None) -> None:
        """Refusals are not worth a log line, and `coded` logs the rest."""


async def _begin(caller: Caller) -> Operation:
    operation = Operation(caller)
    await operation.authenticate()
    return operation


def _with_codes(result: ExecutionResult) -> ExecutionResult:
    result.errors = result.errors and [coded(error) for error in result.errors]
    return result


async def _each_with_codes(results: AsyncGenerator[ExecutionResult, None]) -> AsyncGenerator[ExecutionResult, None]:
    async with aclosing(results):
        async for result in results:
            yield _with_codes(result)


def _root(name: str, description: str) -> type:
    parts = tuple(getattr(subject, name) for subject in _SUBJECTS if hasattr(subject, name))
    root = merge_types(name, parts)
    cast(Any, root).__strawberry_definition__.description = description
    return root


schema = Schema(
    _root("Query", "Reads. All need a bearer token; only introspection answers without one."),
    _root("Mutation", "Writes. One that is refused writes nothing, and its error has a code in `extensions.code`."),
    _root("Subscription", "Live updates. Each sees only the workspace that it follows, and ends when its access does."),
    extensions=[CachedParsing],
    config=StrawberryConfig(scalar_map=SCALARS),
)
