import { findSchemaDefinition, type RJSFSchema, type UiSchema } from "@rjsf/utils";
import { inWords } from "../parts/formats";

const TYPE_NAMES: Record<string, string> = { string: "Text", integer: "Whole number", boolean: "Yes or no" };

const LONG_TEXTS = ["prompt", "system"];

/** For the properties that hold an id, what there is to choose from. */
export type Choices = Record<string, { id: string; name: string }[]>;

/** A schema from the server, as a person would fill it in. */
export function layOut(
  source: RJSFSchema,
  areSecrets: boolean,
  choices?: Choices,
): { schema: RJSFSchema; uiSchema: UiSchema } {
  const properties: Record<string, RJSFSchema> = {};
  const uiSchema: UiSchema = { "ui:submitButtonOptions": { norender: true } };
  for (const [key, definition] of Object.entries(source.properties ?? {})) {
    // A default is shown and not stored, so the value keeps following the server's.
    const { default: fallback, ...property } = resolved(withoutNull(definition as RJSFSchema), source);
    properties[key] = { ...property, title: inWords(key) };
    if (property.type === "boolean" && fallback) properties[key].default = true;
    uiSchema[key] = { ...controlFor(key, property, areSecrets), "ui:placeholder": placeholderFor(fallback) };
    const known = choices?.[key];
    if (known?.length) {
      properties[key] = { ...properties[key], title: inWords(key.replace(/Id$/, "")), enum: known.map(({ id }) => id) };
      uiSchema[key] = { "ui:widget": "select", "ui:enumNames": known.map(({ name }) => name) };
    }
  }
  return { schema: { type: "object", $defs: source.$defs, properties }, uiSchema };
}

/** An empty field says "none" already. */
function withoutNull({ anyOf, ...property }: RJSFSchema): RJSFSchema {
  const options = ((anyOf ?? []) as RJSFSchema[]).filter(({ type }) => type !== "null");
  if (options.length <= 1) return { ...options[0], ...property };
  const named = (option: RJSFSchema) => TYPE_NAMES[String(option.type)] ?? inWords(String(option.type ?? "object"));
  return { ...property, anyOf: options.map((option) => ({ title: named(option), ...option })) };
}

/** An object, such as a key file, is pasted whole. As fields, its defaults would be sent even where it is left out. */
function resolved({ $ref, ...property }: RJSFSchema, source: RJSFSchema): RJSFSchema {
  const whole = { ...($ref && findSchemaDefinition($ref, source)), ...property };
  return whole.type === "object" ? { type: "object", description: whole.description } : whole;
}

function controlFor(key: string, property: RJSFSchema, isSecret: boolean): UiSchema {
  if (property.type === "array" && (property.items as RJSFSchema)?.type === "string") return { "ui:field": "lines" };
  if (property.type === "array" || property.type === "object") return { "ui:field": "json" };
  if (isSecret && property.type === "string") return { "ui:widget": "password" };
  return LONG_TEXTS.includes(key) ? { "ui:widget": "textarea", "ui:rows": 4 } : {};
}

const placeholderFor = (fallback: unknown) => (["string", "number"].includes(typeof fallback) ? `${fallback}` : "");
