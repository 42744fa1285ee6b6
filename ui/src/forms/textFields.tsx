// Lists and free-form objects, each edited as one text. The text is kept as typed, and the form gets its meaning.
import type { FieldProps } from "@rjsf/utils";
import { useState } from "react";

function textField(write: (value: any) => string, read: (text: string) => unknown, placeholder: string) {
  return function TextField({ formData, fieldPathId, onChange, rawErrors }: FieldProps) {
    const [text, setText] = useState(formData === undefined ? "" : write(formData));
    return (
      <textarea
        id={fieldPathId.$id}
        value={text}
        rows={Math.min(Math.max(text.split("\n").length, 2), 8)}
        placeholder={placeholder}
        spellCheck={false}
        aria-invalid={Boolean(rawErrors?.length)}
        aria-describedby={`${fieldPathId.$id}__description`}
        onChange={({ target: { value } }) => {
          setText(value);
          onChange(value.trim() ? read(value) : undefined, fieldPathId.path);
        }}
      />
    );
  };
}

/** What is not JSON stays a text, for the server to name as the fault. */
function readJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export const textFields = {
  lines: textField(
    (value) => [value].flat().join("\n"),
    (text) => text.split("\n").filter((line) => line.trim()),
    "One on each line",
  ),
  json: textField((value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2)), readJson, "JSON"),
};
