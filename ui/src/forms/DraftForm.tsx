import type { ReactNode } from "react";
import { faultsOf, type Faults } from "../api/refusals";
import { useAction } from "../api/useAction";
import { Notice, Refusal } from "../parts/Notices";
import { useMay } from "../shell/workspace";
import type { Draft } from "./useDraft";

type Props<Value extends object> = {
  draft: Draft<Value>;
  onSave: (value: Value) => Promise<unknown>;
  children: (faults: Faults) => ReactNode;
};

export function DraftForm<Value extends object>({ draft, onSave, children }: Props<Value>) {
  const mayEdit = useMay("CONNECTORS_UPDATE");
  const saving = useAction(() => draft.save(onSave));
  return (
    <form
      className="stack"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        saving.start();
      }}
    >
      <fieldset key={draft.generation} className="stack" disabled={!mayEdit}>
        {children(draft.isTouched ? faultsOf(saving.error) : {})}
      </fieldset>
      {draft.isTouched && (
        <div className="stack unsaved">
          {draft.isInConflict ? (
            <Notice tone="warn">Someone else changed this while you were editing. Discard yours to see theirs.</Notice>
          ) : (
            <Refusal error={saving.error} />
          )}
          <div className="row">
            <button className="primary" disabled={saving.busy || draft.isInConflict}>
              Save
            </button>
            <button type="button" onClick={draft.reset}>
              Discard
            </button>
          </div>
        </div>
      )}
    </form>
  );
}
