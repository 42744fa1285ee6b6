import { Handle, Position, useUpdateNodeInternals, type Node, type NodeProps } from "@xyflow/react";
import { useEffect } from "react";
import type { FlowNodeFragment, OpenPipelineFragment, StageFragment } from "../api/generated";
import { inWords } from "../parts/formats";
import { isFixed, plainOutputOf } from "./edits";

export type CardNode = Node<{
  node: FlowNodeFragment;
  errors: OpenPipelineFragment["errors"]["nodes"];
  stage?: StageFragment;
  /** Pages that did not need to go through the flow again. */
  unchanged?: number;
}>;

export function NodeCard({ id, data: { node, errors, stage, unchanged = 0 }, isConnectable }: NodeProps<CardNode>) {
  const plainOutput = plainOutputOf(node);
  const branches = plainOutput ? [] : node.outputHandles;

  const measureHandles = useUpdateNodeInternals();
  useEffect(() => measureHandles(id), [id, node.outputHandles.length, measureHandles]);

  return (
    <div className={errors.length ? "node faulty" : "node"}>
      <header>
        {id !== "start" && <Handle id="input" type="target" position={Position.Left} isConnectable={isConnectable} />}
        <strong className="clipped">{node.name}</strong>
        {!isFixed(id) && node.name !== node.type && <small className="quiet">{node.type}</small>}
        {plainOutput && (
          <Handle id={plainOutput.name} type="source" position={Position.Right} isConnectable={isConnectable} />
        )}
      </header>
      {branches.map(({ name, label }) => (
        <div key={name} className="branch">
          <span className="clipped mono">{label ?? name}</span>
          <Handle id={name} type="source" position={Position.Right} isConnectable={isConnectable} />
        </div>
      ))}
      {errors.map(({ field, message }) => (
        <small key={field + message} className="fault">
          {field === "root" ? message : `${inWords(field)}: ${message}`}
        </small>
      ))}
      {stage && (
        <footer>
          <span data-state="SAVED">{stage.passed.toLocaleString()} passed</span>
          {unchanged > 0 && <span data-state="UNCHANGED">{unchanged.toLocaleString()} unchanged</span>}
          {stage.filtered > 0 && <span data-state="FILTERED">{stage.filtered.toLocaleString()} filtered</span>}
          {stage.failed > 0 && <span data-state="FAILED">{stage.failed.toLocaleString()} failed</span>}
        </footer>
      )}
    </div>
  );
}
