import { useQuery, useSubscription } from "urql";
import { Link } from "wouter";
import { RunOriginDocument, RunProgressDocument } from "../api/generated";
import { duration, inWords, moment } from "../parts/formats";
import { Notice, Waiting } from "../parts/Notices";
import { Status } from "../parts/Status";
import { Comparison } from "./Comparison";
import { isInFlight } from "./isInFlight";
import { Items } from "./Items";
import { Progress } from "./Progress";
import { RunButton } from "./RunButton";
import { StageTable } from "./StageTable";

export function RunPage({ id }: { id: string }) {
  const [progress] = useSubscription({ query: RunProgressDocument, variables: { id } });
  const [origin] = useQuery({ query: RunOriginDocument, variables: { id } });
  const run = progress.data?.runStatus;
  if (!run || !origin.data?.run) return <Waiting error={origin.error ?? progress.error} />;

  const { pipeline, inputs } = origin.data.run;
  return (
    <main className="page">
      <header className="row">
        <div className="grow">
          <h1 className="row">
            <Link href={`/pipelines/${pipeline.id}`} className="clipped">
              {pipeline.name}
            </Link>
            <Status of={run.status} warnings={run.warnings} />
          </h1>
          <p className="quiet">
            {inWords(run.trigger)} run · {moment(run.createdAt)}
            {run.totalDurationMs !== null && ` · ${duration(run.totalDurationMs)}`}
          </p>
        </div>
        {isInFlight(run) && <RunButton pipelineId={pipeline.id} runs={[run]} />}
      </header>
      {run.error && <Notice tone="bad">{run.error.message}</Notice>}
      {run.warnings.map(({ code, message }) => (
        <Notice key={code} tone="warn">
          {message}
        </Notice>
      ))}
      <Progress counts={run.resultsSummary} />
      <div className="halves">
        <section className="card" aria-label="Stages">
          <h2>Stages</h2>
          <StageTable stages={run.stageSummary} />
        </section>
        <section className="card" aria-label="Comparison">
          <Comparison run={run} pipelineId={pipeline.id} />
        </section>
      </div>
      <Items run={run} />
      <details className="card">
        <summary>Inputs</summary>
        <pre className="padded">{JSON.stringify(inputs, null, 2)}</pre>
      </details>
    </main>
  );
}
