import { useState } from "react";
import { isSame } from "../parts/json";

/** Edits to a value that others may change too. An untouched draft follows them, and a touched one is held back. */
export function useDraft<Value extends object>(stored: Value) {
  const [state, setState] = useState({ base: stored, value: stored, generation: 0, isSaving: false });
  const isTouched = !isSame(state.base, state.value);
  const isBehind = !isSame(state.base, stored) && !state.isSaving;

  // Fields keep their text as typed, so they are keyed by the generation to be made anew.
  const reset = () => setState({ base: stored, value: stored, generation: state.generation + 1, isSaving: false });
  if (isBehind && !isTouched) reset();

  async function save(write: (value: Value) => Promise<unknown>) {
    setState((now) => ({ ...now, isSaving: true }));
    try {
      await write(state.value);
      setState((now) => ({ ...now, base: state.value }));
    } finally {
      setState((now) => ({ ...now, isSaving: false }));
    }
  }

  return {
    value: state.value,
    generation: state.generation,
    isTouched,
    isInConflict: isBehind && isTouched,
    change: (change: Partial<Value>) => setState((now) => ({ ...now, value: { ...now.value, ...change } })),
    reset,
    save,
  };
}

export type Draft<Value extends object> = ReturnType<typeof useDraft<Value>>;
