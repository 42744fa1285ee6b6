import type { Page } from "@playwright/test";
import { Api } from "./support/api";
import { expect, test } from "./support/fixtures";
import { MARKUP } from "./support/site";

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
const node = (page: Page, name: string) => page.getByRole("region", { name: "Flow" }).getByLabel(name, { exact: true });
const field = (page: Page, name: string) => page.getByLabel(name, { exact: true });

async function openPipeline(page: Page, api: Api, id: string) {
  await page.goto(api.link);
  await page.locator(`a[href$="${id}"]`).click();
}

test("a newcomer creates a pipeline, routes it, watches it run, and searches", async ({ page, api, site }) => {
  await page.goto(api.link);
  await expect(page.getByText("No pipelines yet")).toBeVisible();
  expect(page.url()).not.toContain("token");

  await field(page, "URL").fill(site.url);
  await button(page, "Create pipeline").click();
  await button(page, "+ Router").click();
  await expect(node(page, "Router")).toContainText("Keywords: ");
  await expect(field(page, "Keywords")).toHaveAttribute("aria-invalid", "true");

  await field(page, "Field").fill("key");
  await field(page, "Keywords").fill("/guide/\n/news");
  await button(page, "Save").click();
  await field(page, "/GUIDE/ leads to").selectOption("End");
  await expect(page.locator(".react-flow__edge")).toHaveCount(2);
  await node(page, "Start").locator(".source").dragTo(node(page, "Router").locator(".target"));
  await expect(page.getByLabel(/^Edge from start to Router/)).toBeAttached();
  await expect(page.locator(".faulty")).toHaveCount(0);

  const release = site.hold("/guide/weirs");
  await button(page, "Run").click();
  await expect(node(page, "End")).toContainText("1 passed");
  await expect(button(page, "Cancel")).toBeVisible();
  release();
  await expect(node(page, "End")).toContainText("2 passed");
  await expect(node(page, "Router")).toContainText("2 filtered");

  await link(page, "Succeeded").click();
  await field(page, "Outcome").selectOption("Filtered");
  await expect(page.getByRole("row", { name: `${site.url}/news` })).toContainText("Router");

  await link(page, "Knowledge").click();
  await field(page, "Search").fill("boat");
  await page.getByRole("link", { name: /lifts a boat/ }).click();
  await expect(page.getByRole("article")).toContainText(MARKUP);
  await expect(page.getByRole("main").locator("img")).toHaveCount(0);
});

test("options come from the connector's schema, and a refusal leaves nothing behind", async ({ page, api, site }) => {
  const editor = await api.narrowedTo(api.workspaceId, ["CONNECTORS_CREATE", "CONNECTORS_READ", "CONNECTORS_UPDATE"]);
  await page.goto(editor.link);
  await field(page, "URL").fill(site.url);
  await button(page, "Options").click();
  await field(page, "Max pages").fill("2");
  await field(page, "Schedule").fill("every day");
  await expect(field(page, "Schedule")).toHaveAttribute("aria-invalid", "true");
  await button(page, "Create pipeline").click();
  await expect(page.getByRole("alert")).toContainText("schedule.cron");

  await field(page, "Schedule").fill("0 6 1 1 *");
  await expect(page.getByText(/^Next: /)).toBeVisible();
  await button(page, "Create pipeline").click();
  await expect(page.getByRole("complementary").getByLabel("Max pages")).toHaveValue("2");
  await field(page, "Max pages").fill("3");
  await button(page, "Save").click();
  await expect(button(page, "Save")).toBeHidden();

  const { workspaces } = await api.call(
    "{ viewer { workspaces { connectors { config } pipelines { items { config } } } } }",
  );
  expect(workspaces[0].connectors).toEqual([{ config: { urls: [site.url], maxPages: 2 } }]);
  expect(workspaces[0].pipelines.items).toEqual([{ config: { maxPages: 3 } }]);
});

test("a setting that comes from the connector can be cleared", async ({ page, api, site }) => {
  const id = await api.pipeline(site.url, "Canals", { selector: "nav", exclude: ["/news"] });
  await openPipeline(page, api, id);
  for (const name of ["Selector", "Exclude", "Timeout seconds"]) await field(page, name).fill("");
  await button(page, "Save").click();
  await expect(field(page, "Timeout seconds")).toHaveValue("30");
  await expect(field(page, "Selector")).toHaveValue("");
  const { config } = await api.call("query ($id: ID!) { pipeline(id: $id) { config } }", { id });
  expect(config).toEqual({ selector: null, exclude: [], timeoutSeconds: 30 });
});

test("a key file is pasted whole, and the token that it stands in for is not sent", async ({ page, api }) => {
  const serviceAccount = { client_email: "reader@example.com", private_key: "two\nlines" };
  await page.goto(api.link);
  await button(page, "Options").click();
  await field(page, "Source").selectOption("GOOGLE_DRIVE");
  await field(page, "Service account").fill(JSON.stringify(serviceAccount));
  const sent = page.waitForRequest((request) => request.postDataJSON()?.operationName === "CreateConnector");
  await button(page, "Create pipeline").click();
  expect((await sent).postDataJSON().variables.input.secrets).toEqual({ serviceAccount });
});

test("wires go around the nodes that lie in their way, forwards and backwards", async ({ page, api, site }) => {
  const id = await api.pipeline(site.url);
  const label = (name: string, x: number) => ({ addNode: { type: "Label", name, position: { x, y: 0 } } });
  await api.edit(id, label("Left", 320), label("Right", 640), { addEdge: { source: "Right", target: "Left" } });
  await openPipeline(page, api, id);
  const wires = page.locator(".react-flow__edge-path");
  await expect(wires).toHaveCount(2);

  function hiddenPoints(paths: SVGPathElement[]) {
    const boxes = [...document.querySelectorAll(".node")].map((node) => node.getBoundingClientRect());
    const pointsOf = (path: SVGPathElement) =>
      Array.from({ length: 100 }, (_, n) =>
        path.getPointAtLength((path.getTotalLength() * n) / 100).matrixTransform(path.getScreenCTM()!),
      );
    return paths
      .flatMap(pointsOf)
      .filter(({ x, y }) => boxes.some((box) => box.left < x && x < box.right && box.top < y && y < box.bottom)).length;
  }
  await expect.poll(() => wires.evaluateAll(hiddenPoints)).toBe(0);
});

test("a faulty wire is marked, and its reason is given", async ({ page, api, site }) => {
  const id = await api.pipeline(site.url);
  await api.edit(id, { addNode: { type: "Label", name: "Tag" } }, { addEdge: { source: "start", target: "Tag" } });
  await openPipeline(page, api, id);
  await expect(page.locator(".react-flow__edge.faulty")).toHaveCount(2);
  await expect(page.getByText(/^Start → Tag: it shares output/)).toBeVisible();
});

test("a run with warnings has their colour among the bars", async ({ page, api, site }) => {
  await api.run(await api.pipeline(site.url, "Canals", { maxPages: 1 }));
  await page.goto(api.link);
  const bar = page.getByRole("link", { name: /^Succeeded with warnings, / }).locator("span");
  await expect(bar).toHaveAttribute("data-state", "SUCCEEDED_WITH_WARNINGS");
});

test("another client's edits appear, and are never overwritten", async ({ page, api, site }) => {
  const id = await api.pipeline(site.url);
  await openPipeline(page, api, id);
  await expect(node(page, "Start")).toBeVisible();
  const [added] = await api.edit(id, { addNode: { type: "Label", params: { tags: ["first"] } } });
  const retag = (tag: string) => api.edit(id, { updateNode: { nodeId: added.node.id, params: { tags: [tag] } } });

  await node(page, "Label").press("Enter");
  await retag("second");
  await expect(field(page, "Tags")).toHaveValue("second");

  await field(page, "Tags").fill("mine");
  await retag("theirs");
  await expect(page.getByText("Someone else changed this")).toBeVisible();
  await expect(field(page, "Tags")).toHaveValue("mine");
  await expect(button(page, "Save")).toBeDisabled();
  await button(page, "Discard").click();
  await expect(field(page, "Tags")).toHaveValue("theirs");

  await node(page, "Label").press("Delete");
  await expect(node(page, "Label")).toBeHidden();
});

test("a node's folder is chosen by its name, and a filter's value has a type", async ({ page, api, site }) => {
  const id = await api.pipeline(site.url);
  const folder = await api.call('mutation ($id: ID!) { createFolder(workspaceId: $id, name: "Guides") { id } }', {
    id: api.workspaceId,
  });
  await api.edit(id, { addNode: { type: "Label" } }, { addNode: { type: "Filter" } });
  await openPipeline(page, api, id);

  await node(page, "Label").click();
  await field(page, "Folder").selectOption("Guides");
  await button(page, "Save").click();
  await expect(button(page, "Save")).toBeHidden();

  await node(page, "Filter").click();
  await field(page, "Field").fill("wordCount");
  await field(page, "Operator").selectOption("greaterThan");
  await page.locator("select[id$=anyof_select]").selectOption("Whole number");
  await field(page, "Value").fill("50");
  await button(page, "Save").click();
  await expect(button(page, "Save")).toBeHidden();

  const { nodes } = await api.call("query ($id: ID!) { pipeline(id: $id) { nodes { params } } }", { id });
  expect(nodes).toContainEqual({ params: { folderId: folder.id } });
  expect(nodes).toContainEqual({ params: { field: "wordCount", operator: "greaterThan", value: 50 } });
});

test("an edit is refused when the other client's has not arrived yet", async ({ page, api, site }) => {
  let isDeaf = false;
  await page.routeWebSocket(/graphql/, (socket) =>
    socket.connectToServer().onMessage((text) => isDeaf || socket.send(text)),
  );
  const id = await api.pipeline(site.url);
  await openPipeline(page, api, id);
  await field(page, "Name").fill("Mine");
  isDeaf = true;
  await api.call('mutation ($id: ID!) { updatePipeline(id: $id, input: { name: "Theirs" }) { id } }', { id });
  await button(page, "Save").click();
  await expect(page.getByText("your edit was not applied")).toBeVisible();
  expect(await api.call("query ($id: ID!) { pipeline(id: $id) { name } }", { id })).toEqual({ name: "Theirs" });
});

test("a run is cancelled from the list, and compared with the one before", async ({ page, api, site }) => {
  const id = await api.pipeline(site.url);
  await api.run(id);
  await api.call("mutation ($id: ID!) { updatePipeline(id: $id, input: { config: { maxPages: 3 } }) { id } }", { id });
  site.hold("/");
  await page.goto(api.link);
  await button(page, "Run").click();
  await button(page, "Cancel").click();
  await page.getByRole("link", { name: /^Cancelled, / }).click();
  await expect(page.getByRole("region", { name: "Comparison" })).toContainText("config.maxPages");
});

test("files that are dropped or chosen become documents", async ({ page, api }) => {
  await page.goto(api.link);
  await link(page, "Knowledge").click();
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(new File(["# Moorings\n\nTie up at both ends."], "moorings.md"));
    return transfer;
  });
  await page.getByText("Drop files here").dispatchEvent("drop", { dataTransfer });
  await expect(page.getByRole("link", { name: /^Moorings/ })).toBeVisible();

  const chosen = { name: "tolls.md", mimeType: "text/markdown", buffer: Buffer.from("# Tolls\n\nPay at the lock.") };
  await page.getByLabel("Drop files here").setInputFiles(chosen);
  await page.getByRole("link", { name: /^Tolls/ }).click();
  await expect(page.getByRole("article")).toContainText("Pay at the lock.");
});

test("it catches up on what happened while it was disconnected", async ({ page, api, site, line }) => {
  const id = await api.pipeline(site.url);
  await page.goto(api.link.replace(api.url, line.url));
  await expect(page.getByText("Never run")).toBeVisible();
  line.cut();
  await expect(page.getByText("Disconnected")).toBeVisible();
  await api.run(id);
  await api.pipeline(site.url, "Made meanwhile");
  line.mend();

  await expect(page.getByRole("status", { name: "Latest run" })).toContainText("Succeeded");
  await expect(page.getByRole("row", { name: "Canals" })).toContainText("Succeeded");
  await expect(link(page, "Made meanwhile")).toBeVisible();
  await expect(page.getByText("Disconnected")).toBeHidden();
});

for (const when of ["at once", "after a result"]) {
  test(`a subscription that is refused as unavailable ${when} is tried again`, async ({ page, api, site }) => {
    const errors = [{ message: "The database is not available.", extensions: { code: "UNAVAILABLE" } }];
    let isAway = true;
    await page.routeWebSocket(/graphql/, (socket) => {
      const server = socket.connectToServer();
      socket.onMessage((text) => {
        const { id, payload } = JSON.parse(String(text));
        if (!isAway || payload?.operationName !== "PipelineChanged") return server.send(text);
        isAway = false;
        const send = (type: string, payload?: object) => socket.send(JSON.stringify({ id, type, payload }));
        if (when === "at once") return send("error", errors);
        send("next", { data: null, errors });
        send("complete");
      });
    });
    await openPipeline(page, api, await api.pipeline(site.url));
    await expect(node(page, "Start")).toBeVisible();
    expect(isAway).toBe(false);
  });
}

test("it says what a token may not do, and offers only what it may", async ({ page, api, site }) => {
  await api.pipeline(site.url);
  await page.goto(`${api.url}/#token=unknown`);
  await expect(page.getByRole("alert")).toContainText("unknown, revoked or expired");

  await field(page, "Token").fill((await api.narrowedTo(api.workspaceId, ["CONNECTORS_READ"])).token);
  await button(page, "Sign in").click();
  await expect(link(page, "Canals")).toBeVisible();
  await expect(page.getByRole("main").getByRole("button")).toHaveCount(0);
  await link(page, "Knowledge").click();
  await expect(page.getByRole("alert")).toContainText("DOCUMENTS_READ");

  await button(page, "Sign out").click();
  await expect(field(page, "Token")).toBeVisible();
});

test("the demo's link shows a routed pipeline that runs every minute", async ({ page }) => {
  const admin = new Api();
  const { workspaces } = await admin.call("{ viewer { workspaces { id name } } }");
  await page.goto(admin.link);
  await field(page, "Workspace").selectOption(workspaces.find(({ name }: any) => name !== "Test").id);
  await expect(page.getByRole("row", { name: "River watch" })).toContainText("* * * * *");
  await page.getByRole("main").getByRole("link", { name: "River watch" }).click();
  await expect(node(page, "Notice")).toContainText("3 passed");
});
