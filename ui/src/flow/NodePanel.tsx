import type { FlowEdit, FlowNodeFragment, NodeTypesQuery } from "../api/generated";
import { faultsUnder } from "../api/refusals";
import { DraftForm } from "../forms/DraftForm";
import { SchemaForm } from "../forms/SchemaForm";
import { useDraft } from "../forms/useDraft";
import { Field } from "../parts/Field";
import { changedKeys } from "../parts/json";
import { Notice } from "../parts/Notices";
import { useMay } from "../shell/workspace";
import { isFixed } from "./edits";
import { Outputs } from "./Outputs";
import { useChoices } from "./useChoices";
import type { Editor } from "./useEditor";

type Props = {
  editor: Editor;
  node: FlowNodeFragment;
  type?: NodeTypesQuery["nodeTypes"][number];
  onEdit: (edits: FlowEdit[]) => void;
  onClose: () => void;
};

export function NodePanel({ editor, node, type, onEdit, onClose }: Props) {
  const mayEdit = useMay("CONNECTORS_UPDATE");
  const choices = useChoices();
  const draft = useDraft({ name: node.name, params: node.params });
  const errors = editor.pipeline.errors.nodes.filter(({ nodeId }) => nodeId === node.id);
  const storedFaults = Object.fromEntries(errors.map(({ field, message }) => [field, message]));

  // Only what changed is sent, so that the server can move a router's default along with its keyword.
  const save = ({ name, params }: typeof draft.value) =>
    editor.editFlow([{ updateNode: { nodeId: node.id, name, params: changedKeys(node.params, params) } }]);

  return (
    <>
      <header className="row">
        <h2 className="grow clipped">{node.name}</h2>
        <button className="plain" onClick={onClose}>
          Close
        </button>
      </header>
      {type && <p className="quiet">{type.description}</p>}
      {storedFaults.root && <Notice tone="bad">{storedFaults.root}</Notice>}
      {type && (
        <DraftForm draft={draft} onSave={save}>
          {(faults) => (
            <>
              <Field label="Name" fault={faults.name}>
                <input value={draft.value.name} onChange={(event) => draft.change({ name: event.target.value })} />
              </Field>
              <SchemaForm
                schema={type.paramsSchema}
                choices={choices}
                value={draft.value.params}
                faults={{ ...storedFaults, ...faultsUnder("params", faults) }}
                onChange={(params) => draft.change({ params })}
              />
            </>
          )}
        </DraftForm>
      )}
      <Outputs pipeline={editor.pipeline} node={node} onEdit={onEdit} />
      {mayEdit && !isFixed(node.id) && (
        <button className="danger" onClick={() => onEdit([{ deleteNode: { nodeId: node.id } }])}>
          Delete node
        </button>
      )}
    </>
  );
}
