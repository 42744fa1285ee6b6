import type { FlowEdit, OpenPipelineFragment as Pipeline } from "../api/generated";

const CELL = { width: 320, height: 180 };

export const isFixed = (nodeId: string) => nodeId === "start" || nodeId === "end";

/** A node's only output, where that needs no name to tell it from others. */
export const plainOutputOf = ({ outputHandles }: Pipeline["nodes"][number]) =>
  outputHandles.length === 1 ? outputHandles.find(({ label }) => label === null) : undefined;

export const edgesFrom = (pipeline: Pipeline, source: string, sourceHandle: string) =>
  pipeline.edges.filter((edge) => edge.source === source && edge.sourceHandle === sourceHandle);

/** An output leads to one node, so a new wire takes the place of the old. No target leaves it unwired. */
export function rewire(pipeline: Pipeline, source: string, sourceHandle: string, target: string): FlowEdit[] {
  const cuts = edgesFrom(pipeline, source, sourceHandle).map(({ id }) => ({ deleteEdge: { edgeId: id } }));
  return target ? [...cuts, { addEdge: { source, sourceHandle, target } }] : cuts;
}

/** The first empty cell of the two columns between Start and End, under the wire that joins them. */
export function freePosition({ nodes }: Pipeline) {
  for (let cell = 2; ; cell++) {
    const [x, y] = [(1 + (cell % 2)) * CELL.width, Math.floor(cell / 2) * CELL.height];
    const isNear = ({ position }: Pipeline["nodes"][number]) =>
      Math.abs(position.x - x) < CELL.width * 0.75 && Math.abs(position.y - y) < CELL.height * 0.75;
    if (!nodes.some(isNear)) return { x, y };
  }
}
