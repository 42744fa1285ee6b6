import { Link } from "wouter";
import type { PipelineRowFragment } from "../api/generated";
import { Status } from "../parts/Status";
import { Time } from "../parts/Time";
import { RunButton } from "../runs/RunButton";
import { RunStrip } from "../runs/RunStrip";

export function PipelineRow({ pipeline }: { pipeline: PipelineRowFragment }) {
  const { id, name, connector, runs } = pipeline;
  const [latest] = runs.items;
  const source = (pipeline.config.urls ?? connector?.config.urls)?.[0] ?? connector?.name ?? "Uploaded files";
  return (
    <tr>
      <td>
        <Link href={`/pipelines/${id}`} className="title clipped">
          {name}
        </Link>
        {pipeline.valid ? (
          <small className="quiet clipped">{source}</small>
        ) : (
          <small className="fault">Its flow has errors</small>
        )}
      </td>
      <td>
        <RunStrip runs={runs.items} />
      </td>
      <td>
        {latest ? <Status of={latest.status} warnings={latest.warnings} /> : <span className="quiet">Never run</span>}
        <small className="quiet">{latest && <Time at={latest.createdAt} />}</small>
      </td>
      <td>
        {pipeline.nextScheduledAt ? (
          <Time at={pipeline.nextScheduledAt} />
        ) : (
          <span className="quiet">{pipeline.enabled ? "By hand" : "Paused"}</span>
        )}
        <small className="quiet mono">{pipeline.scheduleCron}</small>
      </td>
      <td>{connector && <RunButton pipelineId={id} runs={runs.items} />}</td>
    </tr>
  );
}
