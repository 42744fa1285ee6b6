import { BaseEdge, getBezierPath, type Edge, type EdgeProps, type Rect } from "@xyflow/react";

/** `boxes` are those of all the nodes. */
export type WireEdge = Edge<{ boxes: Rect[] }>;

type Span = [from: number, to: number];
type Leg = [dx: number, dy: number];

// The room that a wire keeps between itself and a node that it goes around.
const GAP = 24;
const BEND_RADIUS = 12;

/** A curve, or a detour where that could pass behind a node and so seem to be wired to it. */
export function Wire(props: EdgeProps<WireEdge>) {
  const { sourceX, sourceY, targetX, targetY } = props;
  const { boxes } = props.data!;
  const [out, back] = [sourceX + GAP, targetX - GAP];
  const between = (xs: Span) => boxes.filter(({ x, width }) => overlap([x, x + width], xs));
  const isClear =
    sourceX <= targetX &&
    !between([sourceX, targetX]).some(({ y, height }) => overlap([y, y + height], [sourceY, targetY]));
  if (isClear) return <BaseEdge path={getBezierPath(props)[0]} />;

  // Wires that run against each other keep different distances, or they would look like one.
  const lane = freeLane(between([out, back]), sourceY, targetY, sourceX <= targetX ? GAP * 1.5 : GAP);
  const [down, across, up] = [lane - sourceY, back - out, targetY - lane];
  const path = [
    `M ${sourceX} ${sourceY}`,
    bend(out, sourceY, [2 * GAP, 0], [0, down]),
    bend(out, lane, [0, down], [across, 0]),
    bend(back, lane, [across, 0], [0, up]),
    bend(back, targetY, [0, up], [2 * GAP, 0]),
    `L ${targetX} ${targetY}`,
  ];
  return <BaseEdge path={path.join(" ")} />;
}

const overlap = (a: Span, b: Span) => Math.max(...a) > Math.min(...b) && Math.max(...b) > Math.min(...a);

/** The height at which a wire passes all of these boxes by the shortest way. */
function freeLane(boxes: Rect[], from: number, to: number, distance: number): number {
  const blocked = boxes.map(({ y, height }): Span => [y - distance, y + height + distance]);
  const length = (y: number) => Math.abs(y - from) + Math.abs(y - to);
  const lanes = [from, to, ...blocked.flat()].sort((a, b) => length(a) - length(b));
  return lanes.find((y) => !blocked.some((span) => overlap(span, [y, y])))!;
}

/** A line to a corner and a curve around it, between the legs that come and go. */
function bend(x: number, y: number, coming: Leg, going: Leg): string {
  const reach = (leg: number) => Math.sign(leg) * Math.min(Math.abs(leg) / 2, BEND_RADIUS);
  return `L ${x - reach(coming[0])} ${y - reach(coming[1])} Q ${x} ${y} ${x + reach(going[0])} ${y + reach(going[1])}`;
}
