import { createContext, useContext, useEffect, useRef } from "react";
import { useQuery, type AnyVariables, type UseQueryArgs } from "urql";

/** A number that rises whenever something in the workspace has changed. */
export const Changes = createContext(0);

/** A query that is read again after each change, and whenever `progress` is another. One request runs at a time. */
export function useLiveQuery<Data, Variables extends AnyVariables>(
  args: UseQueryArgs<Variables, Data>,
  progress?: string | number,
) {
  const version = `${useContext(Changes)} ${progress}`;
  const [result, readAgain] = useQuery(args);
  const read = useRef(version);

  useEffect(() => {
    if (result.fetching || read.current === version) return;
    read.current = version;
    readAgain({ requestPolicy: "network-only" });
  }, [version, result.fetching, readAgain]);

  // What was shown stays while the server is away.
  const last = useRef(result.data);
  if (!result.error?.networkError) last.current = result.data;
  return { data: last.current, error: result.error };
}
