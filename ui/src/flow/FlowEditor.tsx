import { useState } from "react";
import { useSubscription } from "urql";
import { Link } from "wouter";
import {
  RunProgressDocument,
  type FlowEdit,
  type NodeTypesQuery,
  type OpenPipelineFragment,
  type RunBarFragment,
} from "../api/generated";
import { useAction } from "../api/useAction";
import { Notice, Refusal } from "../parts/Notices";
import { Status } from "../parts/Status";
import { RunButton } from "../runs/RunButton";
import { RunStrip } from "../runs/RunStrip";
import { useMay } from "../shell/workspace";
import { Canvas } from "./Canvas";
import { freePosition } from "./edits";
import { NodePanel } from "./NodePanel";
import { SettingsPanel } from "./SettingsPanel";
import { useEditor } from "./useEditor";

type Props = { pushed: OpenPipelineFragment; nodeTypes: NodeTypesQuery["nodeTypes"]; runs: RunBarFragment[] };

/** Those that no node's card shows. Edges are told of here, because one on a missing handle cannot be drawn. */
function faultsOfFlow({ nodes, edges, errors }: OpenPipelineFragment): string[] {
  const nameOf = (nodeId: string) => nodes.find(({ id }) => id === nodeId)!.name;
  const ofEdges = errors.edgeErrors.map(({ edgeId, message }) => {
    const { source, target } = edges.find(({ id }) => id === edgeId)!;
    return `${nameOf(source)} → ${nameOf(target)}: ${message}`;
  });
  return [...new Set([...errors.pipeline, ...ofEdges])];
}

export function FlowEditor({ pushed, nodeTypes, runs }: Props) {
  const editor = useEditor(pushed);
  const { pipeline } = editor;
  const mayEdit = useMay("CONNECTORS_UPDATE");
  const [selectedId, select] = useState<string>();
  const selected = pipeline.nodes.find(({ id }) => id === selectedId);

  const [latest] = runs;
  const [progress] = useSubscription({
    query: RunProgressDocument,
    variables: { id: latest?.id ?? "" },
    pause: !latest,
  });

  const editing = useAction(async (edits: FlowEdit[]) => {
    const { results } = await editor.editFlow(edits);
    if (edits[0]?.addNode) select(results[0]?.node?.id);
  });

  return (
    <main className="editor">
      <header className="row">
        <h1 className="grow clipped">{pipeline.name}</h1>
        <RunStrip runs={runs} />
        {latest && (
          <Link href={`/runs/${latest.id}`} title="Open the latest run">
            <Status of={latest.status} warnings={latest.warnings} />
          </Link>
        )}
        {pipeline.connector && <RunButton pipelineId={pipeline.id} runs={runs} />}
      </header>
      <section className="canvas" aria-label="Flow">
        <div className="over-canvas stack">
          {mayEdit && (
            <div className="row wrapping" role="group" aria-label="Add a node">
              {nodeTypes.map(({ name, description }) => (
                <button
                  key={name}
                  title={description}
                  onClick={() => editing.start([{ addNode: { type: name, position: freePosition(pipeline) } }])}
                >
                  + {name}
                </button>
              ))}
            </div>
          )}
          <Refusal error={editing.error} />
          {faultsOfFlow(pipeline).map((message) => (
            <Notice key={message} tone="bad">
              {message}
            </Notice>
          ))}
        </div>
        <Canvas
          pipeline={pipeline}
          run={progress.data?.runStatus}
          selectedId={selectedId}
          onSelect={select}
          onEdit={editing.start}
        />
      </section>
      <aside className="inspector stack" aria-label={selected ? "Node" : "Settings"}>
        {selected ? (
          <NodePanel
            key={selected.id}
            editor={editor}
            node={selected}
            type={nodeTypes.find(({ name }) => name === selected.type)}
            onEdit={editing.start}
            onClose={() => select(undefined)}
          />
        ) : (
          <SettingsPanel editor={editor} />
        )}
      </aside>
    </main>
  );
}
