"""GraphQL's own errors about a request, without the values that they quote, and keyed by the input at fault.

They quote the whole input object for one wrong key, and that object may hold secrets.
"""

import re
from functools import reduce
from typing import Any

from graphql import (
    ArgumentNode,
    DocumentNode,
    GraphQLError,
    GraphQLInputType,
    GraphQLSyntaxError,
    ListValueNode,
    Node,
    ObjectFieldNode,
    ValueNode,
    ValuesOfCorrectTypeRule,
    VariableDefinitionNode,
    VariableNode,
    Visitor,
    VisitorAction,
    validate_input_literal,
    visit,
)

_LONGEST_MESSAGE = 500

# The value is always the last thing in the message.
_QUOTED_VALUE = re.compile(
    r"(?:[,;] found|(?<=\?) Found): .*|, but encountered error .*|(?P<kept>cannot represent[^:]*): .*", re.DOTALL
)
_QUOTED_TOKEN = re.compile(
    r"(?P<kept>(?:found|Unexpected) (?:\w*String|Int|Float)|escape sequence):? '.*|, did you mean .*", re.DOTALL
)
_QUOTED_NAME = re.compile(r"(?P<kept>(?:found|Unexpected) Name) '.*")
_NAMED_KEY = re.compile(r"(?:unknown|required) (?:field|argument) '(\w+)'|^Argument '[^']*?(\w+):?\)?'", re.IGNORECASE)
_PATH_IN_VARIABLE = re.compile(r"Variable '\$\w+' has invalid (?:default )?value at ([\w.\[\]]+):")


def without_values(error: GraphQLError) -> str:
    message = _QUOTED_VALUE.sub(_kept, error.message, count=1)
    if isinstance(error, GraphQLSyntaxError):
        message = _QUOTED_TOKEN.sub(_kept, message, count=1)
        # A secret that lost its quotes reads as a name.
        if error.source and "secret" in error.source.body:
            message = _QUOTED_NAME.sub(_kept, message, count=1)
    return message[:_LONGEST_MESSAGE]


def _kept(match: re.Match[str]) -> str:
    return "" if match.string[match.start() - 1] == "?" else f"{match['kept'] or ''}."


class LocatedValuesRule(ValuesOfCorrectTypeRule):
    """The stock rule points at a copy, with no place in the text, for a list or an object where a scalar belongs."""

    def is_valid_value_node(self, node: ValueNode, input_type: GraphQLInputType | None) -> VisitorAction:
        def report(error: GraphQLError, path: list[str | int]) -> None:
            self.report_error(error if error.positions else GraphQLError(error.message, reduce(_member, path, node)))

        if input_type:
            validate_input_literal(node, input_type, report)
        return self.SKIP


def _member(holder: Any, step: str | int) -> Any:
    if isinstance(step, int):
        return holder.values[step]
    return {field.name.value: field.value for field in holder.fields}[step]


class InputKeys(Visitor):
    """Names the input that an error is about as the rules do: `name` for `input.name`, and `edits.0.addNode`."""

    def __init__(self, document: DocumentNode | None) -> None:
        super().__init__()
        self._paths: dict[int, list[str]] = {}
        self._variables: dict[str, list[str]] = {}
        self._path: list[str] = []
        if document:
            visit(document, self)

    def key_of(self, error: GraphQLError) -> str:
        node, message = error.nodes[0] if error.nodes else None, without_values(error)
        if isinstance(node, VariableDefinitionNode):
            name = node.variable.name.value
            within = _PATH_IN_VARIABLE.match(message)
            path = [*self._variables.get(name, [name]), *re.findall(r"\w+", within[1] if within else "")]
        else:
            path = self._paths.get(id(node), [])
        # An argument's or a key's own path already ends with its name.
        if not isinstance(node, ArgumentNode | ObjectFieldNode) and (named := _NAMED_KEY.search(message)):
            path = [*path, named[1]] if named[1] else path or [named[2]]
        return ".".join(path[1:] if path[1:] and path[0] == "input" else path) or "query"

    def enter(self, node: Node, key: object, _parent: object, _path: object, ancestors: list[Any]) -> None:
        if step := _step(node, key, ancestors):
            self._path.append(step)
        self._paths[id(node)] = list(self._path)
        if isinstance(node, VariableNode) and self._path:
            self._variables.setdefault(node.name.value, list(self._path))

    def leave(self, node: Node, key: object, _parent: object, _path: object, ancestors: list[Any]) -> None:
        if _step(node, key, ancestors):
            self._path.pop()


def _step(node: Node, key: object, ancestors: list[Any]) -> str | None:
    if isinstance(node, ArgumentNode | ObjectFieldNode):
        return node.name.value
    return str(key) if isinstance(key, int) and isinstance(ancestors[-1], ListValueNode) else None
