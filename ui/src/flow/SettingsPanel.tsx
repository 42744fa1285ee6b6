import { useLocation } from "wouter";
import { mutate } from "../api/client";
import { DeletePipelineDocument, type OpenPipelineFragment } from "../api/generated";
import { faultsUnder } from "../api/refusals";
import { useAction } from "../api/useAction";
import { DraftForm } from "../forms/DraftForm";
import { ScheduleFields } from "../forms/ScheduleFields";
import { SchemaForm } from "../forms/SchemaForm";
import { useDraft } from "../forms/useDraft";
import { Checkbox, Field } from "../parts/Field";
import { changedKeys, type JsonObject } from "../parts/json";
import { Refusal } from "../parts/Notices";
import { useMay } from "../shell/workspace";
import type { Editor } from "./useEditor";

export function SettingsPanel({ editor }: { editor: Editor }) {
  const { id, name, enabled, saveToKb, scheduleCron, scheduleTimezone, connector } = editor.pipeline;
  const config = withoutNulls({ ...connector?.config, ...editor.pipeline.config });
  const stored = { name, enabled, saveToKb, scheduleCron, scheduleTimezone, config };
  const draft = useDraft(stored);
  const { value, change } = draft;

  function save(value: typeof stored) {
    const input = changedKeys(stored, value);
    if (input.config) input.config = ownConfig(editor.pipeline, changedKeys(config, value.config));
    return editor.update(input);
  }

  return (
    <>
      <h2>Settings</h2>
      <DraftForm draft={draft} onSave={save}>
        {(faults) => (
          <>
            <Field label="Name" fault={faults.name}>
              <input value={value.name} onChange={(event) => change({ name: event.target.value })} />
            </Field>
            {connector && (
              <>
                <ScheduleFields value={value} onChange={change} />
                <Checkbox label="Enabled" checked={value.enabled} onChange={(enabled) => change({ enabled })} />
                <Checkbox
                  label="Save to the knowledge base"
                  checked={value.saveToKb}
                  onChange={(saveToKb) => change({ saveToKb })}
                />
                <h2>Source</h2>
                <SchemaForm
                  schema={connector.type.configSchema}
                  value={value.config}
                  faults={faultsUnder("config", faults)}
                  onChange={(config) => change({ config })}
                />
              </>
            )}
          </>
        )}
      </DraftForm>
      {useMay("CONNECTORS_DELETE") && connector && <DeletePipeline id={id} name={name} />}
    </>
  );
}

const withoutNulls = (object: object) => Object.fromEntries(Object.entries(object).filter(([, v]) => v !== null));

/** A pipeline's config lies over its connector's, so a key that the connector sets is cleared by storing its default. */
function ownConfig({ config, connector }: OpenPipelineFragment, changes: JsonObject): JsonObject {
  const own = { ...config, ...changes };
  for (const key of Object.keys(changes).filter((key) => changes[key] === null)) {
    if (key in connector!.config) own[key] = connector!.type.configSchema.properties[key].default ?? null;
    else delete own[key];
  }
  return own;
}

function DeletePipeline({ id, name }: { id: string; name: string }) {
  const [, navigate] = useLocation();
  const deleting = useAction(async () => {
    if (!confirm(`Delete “${name}” and its runs? Its documents stay.`)) return;
    await mutate(DeletePipelineDocument, { id });
    navigate("/");
  });
  return (
    <>
      <button className="danger" disabled={deleting.busy} onClick={deleting.start}>
        Delete pipeline
      </button>
      <Refusal error={deleting.error} />
    </>
  );
}
