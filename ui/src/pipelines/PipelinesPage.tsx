import { PipelinesDocument } from "../api/generated";
import { useLiveQuery } from "../api/useLiveQuery";
import { Empty, Waiting } from "../parts/Notices";
import { Pager, usePaging } from "../parts/Pager";
import { useMay, useWorkspaceId } from "../shell/workspace";
import { NewPipeline } from "./NewPipeline";
import { PipelineRow } from "./PipelineRow";

export function PipelinesPage() {
  return (
    <main className="page">
      <h1>Pipelines</h1>
      {useMay("CONNECTORS_CREATE") && <NewPipeline />}
      <section className="card">
        <PipelineList />
      </section>
    </main>
  );
}

function PipelineList() {
  const paging = usePaging();
  const variables = { workspaceId: useWorkspaceId(), after: paging.after };
  const { data, error } = useLiveQuery({ query: PipelinesDocument, variables });
  const page = data?.workspace?.pipelines;
  if (!page) return <Waiting error={error} />;
  if (!page.items.length && !paging.after) {
    return <Empty title="No pipelines yet">A pipeline reads a site and keeps its pages searchable.</Empty>;
  }
  return (
    <>
      <table className="pipelines">
        <thead>
          <tr>
            <th>Pipeline</th>
            <th>Last runs</th>
            <th>Latest</th>
            <th>Next</th>
            <th aria-label="Actions" />
          </tr>
        </thead>
        <tbody>
          {page.items.map((pipeline) => (
            <PipelineRow key={pipeline.id} pipeline={pipeline} />
          ))}
        </tbody>
      </table>
      <Pager paging={paging} nextCursor={page.nextCursor} />
    </>
  );
}
