import { CombinedError } from "urql";

/** Messages by the path of the field at fault, such as `config.urls.0`. */
export type Faults = Record<string, string>;

const firstOf = (error?: Error) => (error instanceof CombinedError ? error.graphQLErrors[0] : undefined);

export const codeOf = (error: Error) => firstOf(error)?.extensions.code;

export const faultsOf = (error?: Error) => (firstOf(error)?.extensions.fields ?? {}) as Faults;

export function messageOf(error: Error): string {
  const refusal = firstOf(error);
  if (refusal && "currentRevision" in refusal.extensions) {
    return "Someone else changed this pipeline first, so your edit was not applied. Check their change and try again.";
  }
  if (refusal) return refusal.message;
  if (!(error instanceof CombinedError)) return error.message;
  return error.response?.status === 413 ? "This is more than the server accepts." : "The server cannot be reached.";
}

export function faultsUnder(prefix: string, faults: Faults): Faults {
  const inside = Object.entries(faults).filter(([path]) => path.startsWith(`${prefix}.`));
  return Object.fromEntries(inside.map(([path, message]) => [path.slice(prefix.length + 1), message]));
}
