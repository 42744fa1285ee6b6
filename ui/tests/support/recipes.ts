import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./demo";

/** Writes the code block of docs/clients.md in this language to a file, and gives its path. */
export function recipe(language: string, fileName: string): string {
  const docs = readFileSync(join(ROOT, "docs/clients.md"), "utf8");
  const [, code] = new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "s").exec(docs)!;
  const folder = join(ROOT, "ui/tests/results");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, fileName), code!);
  return join(folder, fileName);
}
