import { useState } from "react";
import { useLocation } from "wouter";
import { faultsOf } from "../api/refusals";
import { useAction } from "../api/useAction";
import { Refusal } from "../parts/Notices";
import { useWorkspaceId } from "../shell/workspace";
import { createPipeline, WEB, type Plan } from "./createPipeline";
import { PlanOptions } from "./PlanOptions";

const BLANK: Plan = {
  url: "",
  name: "",
  type: WEB,
  config: {},
  secrets: {},
  scheduleCron: null,
  scheduleTimezone: "UTC",
};

export function NewPipeline() {
  const workspaceId = useWorkspaceId();
  const [, navigate] = useLocation();
  const [plan, setPlan] = useState(BLANK);
  const [showsOptions, setShowsOptions] = useState(false);
  const creating = useAction(async () => navigate(`/pipelines/${await createPipeline(workspaceId, plan)}`));
  const change = (change: Partial<Plan>) => setPlan((now) => ({ ...now, ...change }));
  return (
    <form
      className="card padded stack"
      aria-label="New pipeline"
      onSubmit={(event) => {
        event.preventDefault();
        creating.start();
      }}
    >
      <div className="row">
        <input
          aria-label="URL"
          inputMode="url"
          placeholder="The address of a site, a sitemap or a feed"
          required
          disabled={plan.type !== WEB}
          value={plan.url}
          onChange={(event) => change({ url: event.target.value })}
        />
        <button type="button" aria-expanded={showsOptions} onClick={() => setShowsOptions(!showsOptions)}>
          Options
        </button>
        <button className="primary" disabled={creating.busy}>
          Create pipeline
        </button>
      </div>
      <Refusal error={creating.error} />
      {showsOptions && <PlanOptions plan={plan} faults={faultsOf(creating.error)} onChange={change} />}
    </form>
  );
}
