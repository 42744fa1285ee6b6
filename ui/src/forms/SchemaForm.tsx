// The package's index also imports a helper for tests, which needs Ajv.
import Form from "@rjsf/core/lib/components/Form.js";
import type { ErrorSchema, FieldTemplateProps, ObjectFieldTemplateProps, RJSFSchema } from "@rjsf/utils";
import { useId, useMemo } from "react";
import type { Faults } from "../api/refusals";
import { FieldNote } from "../parts/Field";
import type { JsonObject } from "../parts/json";
import { layOut, type Choices } from "./layout";
import { textFields } from "./textFields";
import { validator } from "./validator";

type Props = {
  schema: RJSFSchema;
  value: JsonObject;
  faults: Faults;
  areSecrets?: boolean;
  choices?: Choices;
  onChange: (value: JsonObject) => void;
};

const templates = { FieldTemplate, ObjectFieldTemplate, DescriptionFieldTemplate: () => null };

/** The fields of a JSON Schema, for use inside a form. */
export function SchemaForm({ schema, value, faults, areSecrets = false, choices, onChange }: Props) {
  const layout = useMemo(() => layOut(schema, areSecrets, choices), [schema, areSecrets, choices]);
  return (
    <Form
      {...layout}
      tagName="div"
      idPrefix={useId()}
      formData={value}
      extraErrors={byProperty(faults)}
      showErrorList={false}
      validator={validator}
      fields={textFields}
      templates={templates}
      onChange={({ formData }) => onChange(formData)}
    />
  );
}

/** A fault in `urls.0` shows on `urls`. */
function byProperty(faults: Faults): ErrorSchema {
  const entries = Object.entries(faults).map(([path, message]) => [path.split(".")[0], { __errors: [message] }]);
  return Object.fromEntries(entries);
}

function FieldTemplate({ id, label, schema, rawDescription, rawErrors, fieldPathId, children }: FieldTemplateProps) {
  if (!fieldPathId.path.length) return children;
  return (
    <div className="field" data-invalid={Boolean(rawErrors?.length)}>
      {schema.type !== "boolean" && <label htmlFor={id}>{label}</label>}
      {children}
      <FieldNote id={`${id}__description`} hint={rawDescription} fault={rawErrors?.join(" ")} />
    </div>
  );
}

function ObjectFieldTemplate({ properties }: ObjectFieldTemplateProps) {
  return <div className="stack">{properties.map(({ content }) => content)}</div>;
}
