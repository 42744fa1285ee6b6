import { useQuery, useSubscription } from "urql";
import { LastRunsDocument, NodeTypesDocument, PipelineChangedDocument } from "../api/generated";
import { useLiveQuery } from "../api/useLiveQuery";
import { Waiting } from "../parts/Notices";
import { FlowEditor } from "./FlowEditor";

export function PipelinePage({ id }: { id: string }) {
  const [changed] = useSubscription({ query: PipelineChangedDocument, variables: { id } });
  const [types] = useQuery({ query: NodeTypesDocument });
  const lastRuns = useLiveQuery({ query: LastRunsDocument, variables: { id } });
  // The last of these is what notices that the pipeline was deleted.
  if (!changed.data || !types.data || !lastRuns.data?.pipeline) {
    return <Waiting error={lastRuns.error ?? changed.error ?? types.error} />;
  }
  return (
    <FlowEditor
      pushed={changed.data.pipelineChanged}
      nodeTypes={types.data.nodeTypes}
      runs={lastRuns.data.pipeline.runs.items}
    />
  );
}
