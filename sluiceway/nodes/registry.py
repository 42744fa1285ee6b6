"""The node types of this installation: the built-in ones, and those that packages add by entry point."""

from collections.abc import Mapping
from functools import cache
from inspect import isabstract
from typing import Any

import structlog

from sluiceway.flow.shape import FIXED_TYPES
from sluiceway.infra import plugins
from sluiceway.nodes.filter import Filter
from sluiceway.nodes.http import Http
from sluiceway.nodes.label import Label
from sluiceway.nodes.llm import Llm
from sluiceway.nodes.node import Node
from sluiceway.nodes.node_type import NodeType
from sluiceway.nodes.replace import Replace
from sluiceway.nodes.router import Router

log = structlog.get_logger()

ENTRY_POINT_GROUP = "sluiceway.nodes"

_BUILT_IN: list[type[Node[Any]]] = [Filter, Router, Replace, Label, Llm, Http]


@cache
def node_types() -> Mapping[str, NodeType]:
    types = {node_class.__name__: NodeType(node_class.__name__, node_class) for node_class in _BUILT_IN}
    for name, loaded in plugins.installed(ENTRY_POINT_GROUP).items():
        try:
            if name in types or name in FIXED_TYPES.values():
                raise ValueError("a built-in type has this name")
            if not (isinstance(loaded, type) and issubclass(loaded, Node)) or isabstract(loaded):
                raise TypeError("it must be a subclass of sluiceway.nodes.node.Node that defines process")
            types[name] = NodeType(name, loaded)
        except Exception as error:
            log.error("a node plug-in is left out", name=name, reason=str(error))
    return types
