import { useMemo } from "react";
import { useQuery } from "urql";
import { ChoicesDocument } from "../api/generated";
import type { Choices } from "../forms/layout";
import { useWorkspaceId } from "../shell/workspace";

/** What a node's params can name. Where a token may not list them, the id can still be typed. */
export function useChoices(): Choices {
  const [{ data }] = useQuery({ query: ChoicesDocument, variables: { workspaceId: useWorkspaceId() } });
  return useMemo(
    () => ({
      folderId: data?.workspace?.folders ?? [],
      connectorId: data?.workspace?.connectors.filter(({ type }) => type.category !== "DATA_SOURCE") ?? [],
    }),
    [data],
  );
}
