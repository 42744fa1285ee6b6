import { useQuery } from "urql";
import { Link } from "wouter";
import { ComparisonDocument, RunsUntilDocument, type RunBarFragment } from "../api/generated";
import { Empty, Waiting } from "../parts/Notices";
import { isInFlight } from "./isInFlight";
import { StageTable } from "./StageTable";

export function Comparison({ run, pipelineId }: { run: RunBarFragment; pipelineId: string }) {
  const [{ data, error }] = useQuery({ query: RunsUntilDocument, variables: { pipelineId, until: run.createdAt } });
  if (!data?.pipeline) return <Waiting error={error} />;
  const [before] = data.pipeline.runs.items;
  if (!before) return <Empty title="No earlier run">The next one is compared with this one.</Empty>;
  return (
    <>
      <h2>
        Since <Link href={`/runs/${before.id}`}>the run before</Link>
      </h2>
      {isInFlight(run) ? <Empty title="Compared once it has ended" /> : <Differences a={before.id} b={run.id} />}
    </>
  );
}

function Differences(variables: { a: string; b: string }) {
  const [{ data, error }] = useQuery({ query: ComparisonDocument, variables });
  if (!data?.compareRuns) return <Waiting error={error} />;
  const { stages, differences } = data.compareRuns;
  return (
    <>
      <StageTable stages={stages} areChanges />
      <ul className="differences">
        {differences.map(({ path, a, b }) => (
          <li key={path} className="mono">
            {path} {a !== null && <del>{JSON.stringify(a)}</del>} {b !== null && <ins>{JSON.stringify(b)}</ins>}
          </li>
        ))}
        {!differences.length && <li className="quiet">The inputs are the same.</li>}
      </ul>
    </>
  );
}
