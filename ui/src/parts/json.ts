export type JsonObject = Record<string, unknown>;

export const isSame = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

/** The keys of `after` that differ from `before`, with null for one that is gone. */
export function changedKeys(before: JsonObject, after: JsonObject): JsonObject {
  const keys = Object.keys({ ...before, ...after }).filter((key) => !isSame(before[key], after[key]));
  return Object.fromEntries(keys.map((key) => [key, after[key] ?? null]));
}
