import { useId } from "react";
import { useQuery } from "urql";
import { SchedulePreviewDocument } from "../api/generated";
import { faultsOf } from "../api/refusals";
import { Field } from "../parts/Field";
import { moment } from "../parts/formats";
import { useDebounced } from "../parts/useDebounced";

export type Schedule = { scheduleCron: string | null; scheduleTimezone: string };

const EXAMPLES = { "0 * * * *": "Every hour", "0 6 * * *": "Every day at 06:00", "0 6 * * MON": "Mondays at 06:00" };

export function ScheduleFields({
  value,
  onChange,
}: {
  value: Schedule;
  onChange: (change: Partial<Schedule>) => void;
}) {
  const examples = useId();
  const cron = useDebounced(value.scheduleCron ?? "");
  const timezone = useDebounced(value.scheduleTimezone);
  const [{ data, error }] = useQuery({ query: SchedulePreviewDocument, variables: { cron, timezone }, pause: !cron });
  const faults = cron ? faultsOf(error) : {};
  const times = cron && data?.schedulePreview;
  return (
    <>
      <Field
        label="Schedule"
        fault={faults.cron}
        hint={times ? `Next: ${times.map(moment).join(" · ")}` : "A cron expression. Empty means by hand only."}
      >
        <input
          list={examples}
          placeholder="0 6 * * *"
          value={value.scheduleCron ?? ""}
          onChange={(event) => onChange({ scheduleCron: event.target.value || null })}
        />
      </Field>
      <datalist id={examples}>
        {Object.entries(EXAMPLES).map(([expression, meaning]) => (
          <option key={expression} value={expression} label={meaning} />
        ))}
      </datalist>
      <Field label="Time zone" fault={faults.timezone}>
        <input
          value={value.scheduleTimezone}
          onChange={(event) => onChange({ scheduleTimezone: event.target.value })}
        />
      </Field>
    </>
  );
}
