import { expect, test } from "vitest";
import { sharedSandbox, type TestSandbox, testSandbox } from "../support/sandbox.js";
import { cpu, fraud, gpu } from "./demo.js";

async function pages(sandbox: TestSandbox, path: string, query: Record<string, string> = {}) {
  const found: string[][] = [];
  let pageToken = "";
  do {
    const { body } = await sandbox.api("GET", `${path}?${new URLSearchParams({ ...query, pageToken })}`);
    found.push(body[path.split("/").at(-1)!].map((item: { displayName: string }) => item.displayName));
    pageToken = body.nextPageToken;
  } while (pageToken);
  return found;
}

const unchanged = sharedSandbox();
const deployments = `${fraud}/deployments`;

test("a page is no larger than the caller or the server allows", async () => {
  const sandbox = await testSandbox({ settings: { pageSize: 2 } });
  expect(await pages(sandbox, deployments, { pageSize: "1000" })).toEqual([
    ["scorer-cpu", "scorer-gpu"],
    ["explainer"],
  ]);
  expect(await pages(sandbox, deployments, { pageSize: "1", orderBy: "display_name desc" })).toEqual([
    ["scorer-gpu"],
    ["scorer-cpu"],
    ["explainer"],
  ]);
});

test("an empty page skips no item", async () => {
  const sandbox = await testSandbox({ settings: { pageSize: 2 } });
  sandbox.addFault({ fault: "empty-page", path: "/deployments$", skip: 1 });
  expect(await pages(sandbox, deployments)).toEqual([["scorer-cpu", "scorer-gpu"], [], ["explainer"]]);
});

test.each([
  [deployments, "display_name = 'explainer'", ["explainer"]],
  [deployments, `display_name = "o'brien AND co"`, ["o'brien AND co"]],
  [deployments, "display_name = 'Explainer'", []],
  [deployments, "(deployment_state = 'HEALTHY') AND display_name != 'explainer'", ["scorer-cpu", "scorer-gpu"]],
  [`${fraud}/endpoints`, "path = 'score'", ["score"]],
  [`${fraud}/endpoints`, `target = '${cpu}'`, ["score"]],
  [`${fraud}/endpoints`, `target = '${gpu}'`, []],
  ["/authz/v1/workspaces", "display_name = 'fraud'", ["fraud"]],
])("%s with the filter %s", async (path, filter, names) => {
  const sandbox = await testSandbox();
  sandbox.addDeployment({ name: "o'brien AND co", paused: true });
  expect(await pages(sandbox, path, { filter })).toEqual([names]);
  const { body } = await sandbox.api("GET", `${path}:count?${new URLSearchParams({ filter })}`);
  expect(body).toEqual({ [path.endsWith("workspaces") ? "totalSize" : "count"]: String(names.length) });
});

test.each([
  "filter=display_name = 'o'brien'",
  "filter=constructor = 'x'",
  "pageToken=x",
  "pageSize=-1",
  "orderBy=size",
])("a list refuses %s", async (query) => {
  expect(await unchanged.api("GET", `${deployments}?${query}`)).toMatchObject({ status: 400, body: { code: 3 } });
});

test("lists show renames and deletions, and the workspace `-` means all workspaces", async () => {
  const sandbox = await testSandbox();
  sandbox.addWorkspace({ name: "churn", deployments: [{ name: "explainer" }] });
  sandbox.updateDeployment({ deployment: "scorer-gpu", name: "explainer" });
  const explainers = () => pages(sandbox, "workspaces/-/deployments", { filter: "display_name = 'explainer'" });
  expect((await explainers()).flat()).toHaveLength(3);
  expect(await pages(sandbox, deployments, { filter: "display_name = 'scorer-gpu'" })).toEqual([[]]);
  sandbox.deleteWorkspace({ workspace: "fraud" });
  expect(await explainers()).toEqual([["explainer"]]);
  expect(await sandbox.api("GET", `${cpu}/schedule`)).toMatchObject({ status: 404, body: { code: 5 } });
});

test("ten thousand deployments are each listed once", async () => {
  const names = Array.from({ length: 10_000 }, (_, index) => `model-${index}`);
  const fleet = {
    settings: { pageSize: 1000 },
    workspaces: [{ name: "big", deployments: names.map((name) => ({ name })) }],
  };
  const sandbox = await testSandbox({ fleet });
  expect((await pages(sandbox, "workspaces/-/deployments")).flat()).toEqual(names);
});
