import type { ItemOutcome, RunStatus } from "../api/generated";
import { inWords } from "./formats";

export const stateOf = (status: RunStatus | ItemOutcome, warnings: unknown[]) =>
  status === "SUCCEEDED" && warnings.length ? "SUCCEEDED_WITH_WARNINGS" : status;

export function Status({ of, warnings = [] }: { of: RunStatus | ItemOutcome; warnings?: unknown[] }) {
  const state = stateOf(of, warnings);
  return (
    <span className="status" data-state={state}>
      {inWords(state)}
    </span>
  );
}
