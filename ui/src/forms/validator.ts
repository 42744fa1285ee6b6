import { validate, type Schema } from "@cfworker/json-schema";
import type { ValidatorType } from "@rjsf/utils";

/**
 * The form needs it only to tell which alternative of a schema a value fits: faults come from the server.
 * Unlike Ajv it compiles no code, which the Content-Security-Policy forbids.
 */
export const validator: ValidatorType = {
  isValid: (schema, value, { $defs }) =>
    value !== undefined && validate(value, structuredClone({ $defs: $defs ?? {}, ...schema }) as Schema).valid,
  validateFormData: () => ({ errors: [], errorSchema: {} }),
  rawValidation: () => ({}),
};
