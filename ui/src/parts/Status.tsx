import type { ItemOutcome, RunStatus } from "../api/generated";
import { inWords } from "./formats";

export function Status({ of, warnings = [] }: { of: RunStatus | ItemOutcome; warnings?: unknown[] }) {
  const state = of === "SUCCEEDED" && warnings.length ? "SUCCEEDED_WITH_WARNINGS" : of;
  return (
    <span className="status" data-state={state}>
      {inWords(state)}
    </span>
  );
}
