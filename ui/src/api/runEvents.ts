import { print } from "graphql";
import { RunEventsDocument, type RunEventsSubscription, type RunEventsSubscriptionVariables } from "./generated";
import { subscribe } from "./socket";

export type RunEvent = RunEventsSubscription["runEvents"];

const RETRY_MS = 3_000;

/** Every run event after the cursor, once, across lost connections. `onGap` is called where some may be lost. */
export function followRunEvents(
  start: RunEventsSubscriptionVariables,
  onEvent: (event: RunEvent) => void,
  onGap: () => void,
): () => void {
  // The socket sends this very object again when it reconnects, so it always holds the newest cursor.
  const variables = { ...start };
  let retry: number | undefined;
  let isStopped = false;
  let unsubscribe = follow();

  function follow() {
    return subscribe<RunEventsSubscription>(
      { query: print(RunEventsDocument), variables },
      {
        next({ data }) {
          if (!data) return;
          variables.after = data.runEvents.cursor;
          onEvent(data.runEvents);
        },
        error: startOver,
        complete: startOver,
      },
    );
  }

  // The server ends it when the cursor is older than what it keeps, or when access is withdrawn.
  function startOver() {
    if (isStopped) return;
    retry = window.setTimeout(() => {
      variables.after = null;
      unsubscribe = follow();
      onGap();
    }, RETRY_MS);
  }

  return () => {
    isStopped = true;
    clearTimeout(retry);
    unsubscribe();
  };
}
