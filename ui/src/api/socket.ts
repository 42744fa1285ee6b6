import { createClient } from "graphql-ws";
import { useSyncExternalStore } from "react";
import { socketUrl } from "./endpoint";
import { authorization } from "./token";

const PING_MS = 10_000;
const MAX_RETRY_MS = 5_000;
const CLOSED_WHEN_IDLE = 1000;

let isDisconnected = false;
let pongDeadline: number | undefined;

/** It reconnects for ever, and then sends each open subscription again. */
export const socket = createClient({
  url: socketUrl,
  connectionParams: authorization,
  lazyCloseTimeout: 5_000,
  retryAttempts: Infinity,
  shouldRetry: () => true,
  retryWait: (tries) => new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** tries, MAX_RETRY_MS))),
  keepAlive: PING_MS,
  on: {
    connected: () => (isDisconnected = false),
    error: () => (isDisconnected = true),
    closed(event) {
      isDisconnected = (event as CloseEvent).code !== CLOSED_WHEN_IDLE;
      clearTimeout(pongDeadline);
    },
    // After a laptop's sleep, a dead connection can look open for minutes.
    ping(received) {
      if (!received) pongDeadline = window.setTimeout(() => socket.terminate(), PING_MS);
    },
    pong: (received) => received && clearTimeout(pongDeadline),
  },
});

function onConnectionChange(notify: () => void) {
  const stops = [socket.on("connected", notify), socket.on("closed", notify), socket.on("error", notify)];
  return () => stops.forEach((stop) => stop());
}

export const useIsDisconnected = () => useSyncExternalStore(onConnectionChange, () => isDisconnected);
