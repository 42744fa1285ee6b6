import { client, mutate } from "../api/client";
import { CreateConnectorDocument, CreatePipelineDocument, TryPipelineDocument } from "../api/generated";
import { codeOf } from "../api/refusals";
import type { Schedule } from "../forms/ScheduleFields";
import type { JsonObject } from "../parts/json";

export const WEB = "WEB";

export type Plan = Schedule & { url: string; name: string; type: string; config: JsonObject; secrets: JsonObject };

const MAX_NAME_LENGTH = 200;
const SCHEME = /^[a-z]+:\/\//i;

/** A connector and a pipeline on it. Gives the pipeline's id. */
export async function createPipeline(workspaceId: string, plan: Plan): Promise<string> {
  const { type, secrets, scheduleCron, scheduleTimezone } = plan;
  const url = type === WEB ? plan.url.trim() : "";
  const name = plan.name || url.replace(SCHEME, "").replace(/\/$/, "").slice(0, MAX_NAME_LENGTH) || type;
  const config = url ? { ...plan.config, urls: [SCHEME.test(url) ? url : `https://${url}`] } : plan.config;

  // An editor may not delete a connector, so none is made until a dry run has passed. That cannot be the real thing,
  // as it takes no secrets and would change a pipeline of the same name.
  const schedule = { cron: scheduleCron, timezone: scheduleTimezone };
  const definition = { name: `Trial ${Math.random()}`, connector: { type }, config, schedule };
  const { error } = await client.mutation(TryPipelineDocument, { workspaceId, definition });
  // A token may be allowed to create and not to apply.
  if (error && codeOf(error) !== "FORBIDDEN") throw error;

  const connector = await mutate(CreateConnectorDocument, { input: { workspaceId, name, type, config, secrets } });
  const connectorId = connector.createConnector!.id;
  const input = { workspaceId, name, connectorId, scheduleCron, scheduleTimezone, saveToKb: true };
  return (await mutate(CreatePipelineDocument, { input })).createPipeline!.id;
}
