import { mutate } from "../api/client";
import { CreateConnectorDocument, CreatePipelineDocument, DeleteConnectorDocument } from "../api/generated";
import type { Schedule } from "../forms/ScheduleFields";
import type { JsonObject } from "../parts/json";

export const WEB = "WEB";

export type Plan = Schedule & { url: string; name: string; type: string; config: JsonObject; secrets: JsonObject };

const MAX_NAME_LENGTH = 200;
const SCHEME = /^[a-z]+:\/\//i;

/** A connector and a pipeline on it, or neither. Gives the pipeline's id. */
export async function createPipeline(workspaceId: string, plan: Plan): Promise<string> {
  const { type, secrets, scheduleCron, scheduleTimezone } = plan;
  const url = type === WEB ? plan.url.trim() : "";
  const name = plan.name || url.replace(SCHEME, "").replace(/\/$/, "").slice(0, MAX_NAME_LENGTH) || type;
  const config = url ? { ...plan.config, urls: [SCHEME.test(url) ? url : `https://${url}`] } : plan.config;

  const connector = await mutate(CreateConnectorDocument, { input: { workspaceId, name, type, config, secrets } });
  const connectorId = connector.createConnector!.id;
  try {
    const input = { workspaceId, name, connectorId, scheduleCron, scheduleTimezone, saveToKb: true };
    return (await mutate(CreatePipelineDocument, { input })).createPipeline!.id;
  } catch (error) {
    await mutate(DeleteConnectorDocument, { id: connectorId }).catch(console.warn);
    throw error;
  }
}
