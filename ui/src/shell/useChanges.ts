import { useEffect, useReducer, useState } from "react";
import { client } from "../api/client";
import { PipelinesChangedDocument } from "../api/generated";
import { followRunEvents, type RunEvent } from "../api/runEvents";
import type { Workspace } from "./workspace";

export function useChanges({ id: workspaceId, eventCursor, permissions }: Workspace) {
  const [changes, countChange] = useReducer((count: number) => count + 1, 0);
  const [lastEvent, setLastEvent] = useState<RunEvent>();
  const mayWatch = permissions.includes("CONNECTORS_READ");

  useEffect(() => {
    if (!mayWatch) return;
    function onEvent(event: RunEvent) {
      setLastEvent(event);
      countChange();
    }
    const stops = [
      followRunEvents({ workspaceId, after: eventCursor }, onEvent, countChange),
      // These are not replayed, but each connection begins with READY, which counts as a change too.
      client.subscription(PipelinesChangedDocument, { workspaceId }).subscribe(() => countChange()).unsubscribe,
    ];
    return () => stops.forEach((stop) => stop());
  }, [workspaceId, eventCursor, mayWatch]);

  return { changes, lastEvent };
}
