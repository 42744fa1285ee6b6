"""Edits one pipeline's flow through the API."""

import pytest

from tests.support.answers import Refused

NODE = "id type name params position { x y } outputHandles { name label }"
EDGE = "id source sourceHandle target targetHandle"
PIPELINE = f"""
    id editRevision flow valid nodes {{ {NODE} }} edges {{ {EDGE} }}
    errors {{ nodes {{ nodeId field message }} edges pipeline }} unwiredHandles {{ nodeId handle label }}
"""
FIRST_EDGE = "reactflow__edge-startoutput-endinput"
LONG_PAGES = {"field": "wordCount", "operator": "greaterThan", "value": 3}
PREVIEW = """query ($id: ID!, $url: String, $text: String, $title: String) {
    previewPipeline(id: $id, url: $url, text: $text, title: $title) {
        steps { nodeId verdict output called document { title markdown tags } }
        document { key title markdown tags metadata folderId }
        reason
    }
}"""


def mutation(name, selection, **arguments):
    arguments = {"pipelineId": "ID!", "baseRevision": "Int", **arguments}
    declared = ", ".join(f"${argument}: {type}" for argument, type in arguments.items())
    passed = ", ".join(f"{argument}: ${argument}" for argument in arguments)
    return f"mutation ({declared}) {{ {name}({passed}) {{ {selection} }} }}"


class Editor:
    """Each edit returns what it wrote, and leaves the answer's pipeline in `pipeline`."""

    def __init__(self, api, id):
        self.api = api
        self.id = id
        self.pipeline = None

    async def read(self):
        return await self.api(f"query ($id: ID!) {{ pipeline(id: $id) {{ {PIPELINE} }} }}", id=self.id)

    async def _edit(self, name, written, base, types, **variables):
        query = mutation(name, f"written: {written} pipeline {{ {PIPELINE} }}", **types)
        answer = await self.api(query, pipelineId=self.id, baseRevision=base, **variables)
        self.pipeline = answer.pipeline
        return answer.written

    async def add(self, type, base=None, **input):
        input = {"type": type, **input}
        return await self._edit("addNode", f"node {{ {NODE} }}", base, {"input": "AddNodeInput!"}, input=input)

    async def update(self, id, base=None, **input):
        types = {"nodeId": "ID!", "input": "UpdateNodeInput!"}
        return await self._edit("updateNode", f"node {{ {NODE} }}", base, types, nodeId=id, input=input)

    async def delete(self, id, base=None):
        return await self._edit("deleteNode", f"node {{ {NODE} }}", base, {"nodeId": "ID!"}, nodeId=id)

    async def wire(self, source, target, base=None, **input):
        input = {"source": source, "target": target, **input}
        return await self._edit("addEdge", f"edge {{ {EDGE} }}", base, {"input": "AddEdgeInput!"}, input=input)

    async def cut(self, id, base=None):
        return await self._edit("deleteEdge", f"edge {{ {EDGE} }}", base, {"edgeId": "ID!"}, edgeId=id)

    async def batch(self, *edits, base=None):
        written = f"results {{ node {{ {NODE} }} edge {{ {EDGE} }} }}"
        return await self._edit("editFlow", written, base, {"edits": "[FlowEdit!]!"}, edits=edits)

    async def save(self, flow, base=None):
        query = mutation("saveFlow", PIPELINE, flow="JSON!", baseRevision="Int!")
        base = self.pipeline.editRevision if base is None else base
        self.pipeline = await self.api(query, pipelineId=self.id, flow=flow, baseRevision=base)
        return self.pipeline

    async def append(self, type, params=None, **input):
        """Splice a node in just before End."""
        last = next(edge for edge in self.pipeline.edges if edge.target == "end")
        return await self.add(type, params=params, spliceInto=last.id, **input)

    async def router(self, *keywords, **params):
        return await self.add("Router", params={"field": "title", "keywords": keywords, **params})

    async def folder(self, name):
        query = "mutation ($id: ID!, $name: String!) { createFolder(workspaceId: $id, name: $name) { id } }"
        return (await self.api(query, id=self.api.workspace_id, name=name)).id

    async def preview(self, **arguments):
        return await self.api(PREVIEW, id=self.id, **arguments)

    async def refused(self, edit):
        """The refusal that must come, having changed nothing."""
        before = await self.read()
        with pytest.raises(Refused) as refusal:
            await edit
        assert await self.read() == before
        return refusal.value

    @property
    def node_errors(self):
        return {(error.nodeId, error.field): error.message for error in self.pipeline.errors.nodes}

    @property
    def wires(self):
        return {(edge.source, edge.sourceHandle, edge.target) for edge in self.pipeline.edges}


async def open_editor(api, *urls, **input):
    editor = Editor(api, (await api.pipeline(*urls, **input)).id)
    editor.pipeline = await editor.read()
    return editor
