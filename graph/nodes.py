import strawberry
from strawberry.scalars import JSON

from graph.context import Info
from graph.values import field
from sluiceway.nodes import node_type, registry


@strawberry.type(description="A kind of node that `addNode` can add.")
class NodeType:
    name: str = field("What `addNode` takes as `type`.")
    description: str = field("What such a node does to a document.")
    params_schema: JSON = field("The JSON Schema of its params.")
    has_effects: bool = field("Whether it does anything outside the server. `previewPipeline` calls no such node.")


@strawberry.type
class Query:
    @strawberry.field(description="The built-in node types, and those of plug-ins.", graphql_type=list[NodeType])
    @staticmethod
    def node_types(info: Info) -> list[node_type.NodeType]:
        info.context.principal()
        return list(registry.node_types().values())
