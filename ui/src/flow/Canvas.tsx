import { Background, Controls, ReactFlow, type NodeChange, type XYPosition } from "@xyflow/react";
import { useState } from "react";
import type { FlowEdit, OpenPipelineFragment, RunStateFragment } from "../api/generated";
import { useMay } from "../shell/workspace";
import { isFixed, rewire } from "./edits";
import { FIT, KeepInView } from "./KeepInView";
import { NodeCard, type CardNode } from "./NodeCard";
import { Wire, type WireEdge } from "./Wire";

type Props = {
  pipeline: OpenPipelineFragment;
  run?: RunStateFragment;
  selectedId?: string;
  onSelect: (id?: string) => void;
  onEdit: (edits: FlowEdit[]) => Promise<void>;
};

const nodeTypes = { card: NodeCard };
const edgeTypes = { wire: Wire };

/** Draws the server's flow. Only sizes, and the places of nodes that are being moved, live here. */
export function Canvas({ pipeline, run, selectedId, onSelect, onEdit }: Props) {
  const mayEdit = useMay("CONNECTORS_UPDATE");
  const [sizes, setSizes] = useState(new Map<string, CardNode["measured"]>());
  const [moved, setMoved] = useState<{ id: string; position: XYPosition }>();
  const [selectedEdgeId, selectEdge] = useState<string>();

  const nodes = pipeline.nodes.map((node): CardNode => ({
    id: node.id,
    type: "card",
    position: moved?.id === node.id ? moved.position : node.position,
    measured: sizes.get(node.id),
    selected: node.id === selectedId,
    deletable: !isFixed(node.id),
    ariaLabel: node.name,
    data: {
      node,
      errors: pipeline.errors.nodes.filter(({ nodeId }) => nodeId === node.id),
      stage: run?.stageSummary.find(({ nodeId }) => nodeId === node.id),
      unchanged: node.id === "start" ? run?.resultsSummary.unchanged : undefined,
    },
  }));
  const boxes = nodes.map(({ position, measured }) => ({ ...position, width: 0, height: 0, ...measured }));
  const edges = pipeline.edges.map((edge): WireEdge => ({
    ...edge,
    type: "wire",
    data: { boxes },
    selected: edge.id === selectedEdgeId,
    animated: run?.status === "RUNNING",
    className: pipeline.errors.edgeErrors.some(({ edgeId }) => edgeId === edge.id) ? "faulty" : undefined,
  }));

  async function move(id: string, position: XYPosition, isDropped: boolean) {
    const move = { id, position };
    setMoved(move);
    if (!isDropped) return;
    await onEdit([{ updateNode: { nodeId: id, position } }]);
    setMoved((now) => (now === move ? undefined : now));
  }

  function onNodesChange(changes: NodeChange<CardNode>[]) {
    for (const change of changes) {
      if (change.type === "dimensions") setSizes((now) => new Map(now).set(change.id, change.dimensions));
      if (change.type === "position" && change.position) move(change.id, change.position, !change.dragging);
    }
    const selections = changes.filter((change) => change.type === "select");
    if (selections.length) onSelect(selections.find(({ selected }) => selected)?.id);
  }

  return (
    <ReactFlow
      nodes={nodes}
      edges={edges}
      nodeTypes={nodeTypes}
      edgeTypes={edgeTypes}
      colorMode="system"
      fitView
      fitViewOptions={FIT}
      minZoom={0.2}
      nodesDraggable={mayEdit}
      nodesConnectable={mayEdit}
      deleteKeyCode={mayEdit ? ["Delete", "Backspace"] : null}
      selectionKeyCode={null}
      multiSelectionKeyCode={null}
      onNodesChange={onNodesChange}
      onEdgesChange={(changes) => {
        const selections = changes.filter((change) => change.type === "select");
        if (selections.length) selectEdge(selections.find(({ selected }) => selected)?.id);
      }}
      onConnect={({ source, sourceHandle, target }) => onEdit(rewire(pipeline, source, sourceHandle!, target))}
      onDelete={({ nodes, edges }) =>
        onEdit([
          ...edges.map(({ id }) => ({ deleteEdge: { edgeId: id } })),
          ...nodes.map(({ id }) => ({ deleteNode: { nodeId: id } })),
        ])
      }
    >
      <Background gap={20} />
      <Controls showInteractive={false} fitViewOptions={FIT} />
      <KeepInView nodeCount={nodes.length} />
    </ReactFlow>
  );
}
