import type { RunBarFragment } from "../api/generated";

export const isInFlight = ({ status }: RunBarFragment) => status === "PENDING" || status === "RUNNING";
