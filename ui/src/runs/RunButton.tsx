import { mutate } from "../api/client";
import { CancelRunDocument, RunPipelineDocument, type RunBarFragment } from "../api/generated";
import { messageOf } from "../api/refusals";
import { useAction } from "../api/useAction";
import { useMay } from "../shell/workspace";
import { isInFlight } from "./isInFlight";

/** Run, or Cancel while one of the runs is in flight. */
export function RunButton({ pipelineId, runs }: { pipelineId: string; runs: RunBarFragment[] }) {
  const inFlight = runs.find(isInFlight);
  const { start, busy, error } = useAction(() =>
    inFlight ? mutate(CancelRunDocument, { id: inFlight.id }) : mutate(RunPipelineDocument, { id: pipelineId }),
  );
  if (!useMay("CONNECTORS_UPDATE")) return null;
  return (
    <div className="run-button">
      <button aria-busy={busy} onClick={() => busy || start()}>
        {inFlight ? "Cancel" : "Run"}
      </button>
      {error && (
        <small className="notice bad" role="alert">
          {messageOf(error)}
        </small>
      )}
    </div>
  );
}
