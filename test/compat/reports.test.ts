import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { mlsched } from "../support/cli.js";
import { lostFrom } from "./kept.js";
import { appliedSandbox, editOnServer, REPORT_TIME, released, storedFor } from "./release.js";

beforeAll(() => void vi.useFakeTimers({ toFake: ["Date"], now: new Date(REPORT_TIME) }));
afterAll(() => void vi.useRealTimers());

/** The server that a report was made against. With "none" the command gets no credentials. */
async function sandboxFor(server: "none" | "applied" | "edited" | "damaged") {
  const sandbox = await appliedSandbox();
  if (server === "edited" || server === "damaged") editOnServer(sandbox);
  if (server === "damaged") {
    sandbox.clearDeploymentSchedule({ deployment: "cpu" });
    sandbox.deleteDeployment({ deployment: "ranker" });
    sandbox.updateDeployment({ deployment: "batch", paused: true });
  }
  return sandbox;
}

test.for([
  "review-pulumi",
  "review-partial",
  "review-terraform",
  "review-kubernetes",
  "drift-clean",
  "drift-pulumi",
  "drift-terraform",
  "status-now",
  "status-later",
  "import-applied",
  "import-damaged",
])("%s: the JSON keeps every key and value of 3b28c52, and the exit code", async (name) => {
  const { command, plan, server, exitCode, report } = JSON.parse(released(`reports/${name}.json`));
  const sandbox = await sandboxFor(server);
  const result = await mlsched([...command.split(" "), "--format", "json"], {
    env: server === "none" ? {} : sandbox.env,
    input: plan && storedFor(sandbox, plan),
  });
  expect(result.stdout, result.stderr).not.toBe("");
  expect(lostFrom(report, JSON.parse(result.stdout))).toEqual([]);
  expect(result.exitCode).toBe(exitCode);
  expect(sandbox.writes()).toEqual([]);
});
