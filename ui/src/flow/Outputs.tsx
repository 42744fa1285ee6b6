import type { FlowEdit, FlowNodeFragment, OpenPipelineFragment } from "../api/generated";
import { Field } from "../parts/Field";
import { useMay } from "../shell/workspace";
import { edgesFrom, plainOutputOf, rewire } from "./edits";

type Props = { pipeline: OpenPipelineFragment; node: FlowNodeFragment; onEdit: (edits: FlowEdit[]) => void };

/** Wiring without a pointer. */
export function Outputs({ pipeline, node, onEdit }: Props) {
  const mayEdit = useMay("CONNECTORS_UPDATE");
  const targets = pipeline.nodes.filter(({ id }) => id !== "start" && id !== node.id);
  return node.outputHandles.map((handle) => (
    <Field key={handle.name} label={`${plainOutputOf(node) ? "Output" : (handle.label ?? handle.name)} leads to`}>
      <select
        disabled={!mayEdit}
        value={edgesFrom(pipeline, node.id, handle.name)[0]?.target ?? ""}
        onChange={(event) => onEdit(rewire(pipeline, node.id, handle.name, event.target.value))}
      >
        <option value="">Nowhere: filtered out</option>
        {targets.map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </select>
    </Field>
  ));
}
