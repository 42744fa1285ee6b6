import { useState } from "react";

/** What a button does, with its progress and its refusal. */
export function useAction<Args extends unknown[]>(action: (...args: Args) => Promise<unknown>) {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });

  async function start(...args: Args) {
    setState({ busy: true });
    try {
      await action(...args);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    }
  }

  return { ...state, start };
}
