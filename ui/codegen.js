// Types for every operation in src/, checked against the committed schema.
import { codegen } from "@graphql-codegen/core";
import * as typedDocumentNode from "@graphql-codegen/typed-document-node";
import * as typescriptOperations from "@graphql-codegen/typescript-operations";
import { parse } from "graphql";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

const filename = "src/api/generated.ts";
const read = (path) => parse(readFileSync(path, "utf8"));
const operations = readdirSync("src", { recursive: true }).filter((path) => path.endsWith(".graphql"));

const code = await codegen({
  filename,
  schema: read("../schema.graphql"),
  documents: operations.sort().map((path) => ({ location: path, document: read(`src/${path}`) })),
  plugins: [{ typescriptOperations: {} }, { typedDocumentNode: {} }],
  pluginMap: { typescriptOperations, typedDocumentNode },
  config: {
    useTypeImports: true,
    scalars: { ID: "string", DateTime: "string", BigInt: "number", JSON: "any", Upload: "File" },
  },
});
writeFileSync(filename, code);
