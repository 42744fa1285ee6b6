import type { ItemOutcome, RunStatus } from "../api/generated";
import { inWords } from "./formats";

export function Status({ of }: { of: RunStatus | ItemOutcome }) {
  return (
    <span className="status" data-state={of}>
      {inWords(of)}
    </span>
  );
}
