import { defineConfig } from "@playwright/test";
import { launchOptions, viewport } from "./support/chromium.js";

export default defineConfig({
  globalSetup: "./support/demo.ts",
  outputDir: "results",
  workers: 1,
  reporter: "list",
  timeout: 240_000,
  expect: { timeout: 60_000 },
  use: {
    viewport,
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
    launchOptions,
  },
});
