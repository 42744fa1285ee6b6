import { useQuery } from "urql";
import { ConnectorTypesDocument } from "../api/generated";
import { faultsUnder, type Faults } from "../api/refusals";
import { ScheduleFields } from "../forms/ScheduleFields";
import { SchemaForm } from "../forms/SchemaForm";
import { Field } from "../parts/Field";
import { Waiting } from "../parts/Notices";
import { WEB, type Plan } from "./createPipeline";

type Props = { plan: Plan; faults: Faults; onChange: (change: Partial<Plan>) => void };

export function PlanOptions({ plan, faults, onChange }: Props) {
  const [{ data, error }] = useQuery({ query: ConnectorTypesDocument });
  const type = data?.connectorTypes.find(({ name }) => name === plan.type);
  if (!data || !type) return <Waiting error={error} />;

  // The address has its own place above.
  const { urls: _, ...besideUrls } = type.configSchema.properties;
  const configSchema = plan.type === WEB ? { ...type.configSchema, properties: besideUrls } : type.configSchema;
  return (
    <div className="options" key={plan.type}>
      <Field label="Name" fault={faults.name} hint="By default, the address.">
        <input value={plan.name} onChange={(event) => onChange({ name: event.target.value })} />
      </Field>
      <ScheduleFields value={plan} onChange={onChange} />
      <Field label="Source" fault={faults.type} hint={type.description}>
        <select value={plan.type} onChange={(event) => onChange({ type: event.target.value, config: {}, secrets: {} })}>
          {data.connectorTypes.map(({ name, pipelineEligible }) => (
            <option key={name} disabled={!pipelineEligible}>
              {name}
            </option>
          ))}
        </select>
      </Field>
      <SchemaForm
        schema={configSchema}
        value={plan.config}
        faults={faultsUnder("config", faults)}
        onChange={(config) => onChange({ config })}
      />
      <SchemaForm
        areSecrets
        schema={type.secretsSchema}
        value={plan.secrets}
        faults={faultsUnder("secrets", faults)}
        onChange={(secrets) => onChange({ secrets })}
      />
    </div>
  );
}
