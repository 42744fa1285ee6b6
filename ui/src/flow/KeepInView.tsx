import { useReactFlow } from "@xyflow/react";
import { useEffect } from "react";

export const FIT = { padding: 0.08, maxZoom: 1 };

/** A node that is added may lie outside the part of the canvas that is shown. */
export function KeepInView({ nodeCount }: { nodeCount: number }) {
  const { fitView } = useReactFlow();
  useEffect(() => void fitView(FIT), [nodeCount, fitView]);
  return null;
}
