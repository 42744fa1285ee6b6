"""Types that refer to each other across modules. Use them as a field's `graphql_type`."""

from typing import Annotated, Any

from strawberry import lazy


def _ref(module: str, name: str) -> Any:
    return Annotated[name, lazy(module)]


User = _ref("graph.accounts", "User")
Workspace = _ref("graph.workspaces", "Workspace")
Connector = _ref("graph.connectors", "Connector")
Folder = _ref("graph.folders", "Folder")
Document = _ref("graph.documents", "Document")
Pipeline = _ref("graph.pipelines", "Pipeline")
Run = _ref("graph.runs", "Run")
