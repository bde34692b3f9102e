import { expect, test } from "vitest";
import { type TestSandbox, testSandbox } from "../support/sandbox.js";
import { cpu } from "./demo.js";

const enable = (sandbox: TestSandbox) => sandbox.api("PATCH", `${cpu}/onDemand?updateMask=enabled`, { enabled: true });
const isWritten = (sandbox: TestSandbox) => sandbox.deployment("scorer-cpu").onDemand !== null;
const eventually = { timeout: 20_000 };

test("a fault affects only the next requests that match its method and path", async () => {
  const sandbox = await testSandbox();
  sandbox.addFault({ fault: "status", status: 429, retryAfter: 7, method: "patch", path: "/onDemand$", times: 2 });
  expect((await sandbox.api("GET", `${cpu}/onDemand`)).status).toBe(200);
  expect((await sandbox.api("PATCH", `${cpu}/schedule`, {})).status).toBe(200);
  const refused = await enable(sandbox);
  expect([refused.status, refused.body.code, refused.headers.get("retry-after")]).toEqual([429, 8, "7"]);
  expect([(await enable(sandbox)).status, isWritten(sandbox)]).toEqual([429, false]);
  expect([(await enable(sandbox)).status, isWritten(sandbox)]).toEqual([200, true]);
});

test.each([200, 404, 502])("an HTML fault with status %i repeats until it is cleared", async (status) => {
  const sandbox = await testSandbox();
  sandbox.addFault({ fault: "html", status, path: "^/mlops/", times: "always" });
  for (const _ of [1, 2])
    expect(await enable(sandbox)).toMatchObject({ status, body: expect.stringContaining("<html>") });
  expect(isWritten(sandbox)).toBe(false);
  sandbox.clearFaults();
  expect((await enable(sandbox)).body).toHaveProperty("deploymentOnDemand");
});

test("a lost-reply fault drops the connection after the write", async () => {
  const sandbox = await testSandbox();
  sandbox.addFault({ fault: "lost-reply", method: "PATCH" });
  await expect(enable(sandbox)).rejects.toThrow("fetch failed");
  expect(isWritten(sandbox)).toBe(true);
  expect(sandbox.writes()).toMatchObject([{ status: null }]);
});

test.each([false, true])("a hang with afterWrite %s ends when the sandbox closes", async (afterWrite) => {
  const sandbox = await testSandbox();
  sandbox.addFault({ fault: "hang", method: "PATCH", afterWrite });
  const outcome = enable(sandbox).catch(() => "cut off");
  await expect.poll(() => sandbox.writes().length, eventually).toBe(1);
  expect([isWritten(sandbox), sandbox.getRequests().inFlight]).toEqual([afterWrite, 1]);
  await sandbox.close();
  expect(await outcome).toBe("cut off");
});

test("the request log has each request and the peak concurrency, but no token", async () => {
  const sandbox = await testSandbox();
  await enable(sandbox);
  expect(sandbox.requests()).toMatchObject([
    { method: "POST", path: "/auth/token", status: 200 },
    {
      path: `/mlops/deployer/v2/${cpu}/onDemand`,
      query: { updateMask: "enabled" },
      body: '{"enabled":true}',
      status: 200,
    },
  ]);
  expect(JSON.stringify(sandbox.requests())).not.toContain("sandbox-");

  sandbox.clearRequests();
  sandbox.configure({ latencyMs: 600_000 });
  for (const _ of [1, 2, 3]) sandbox.api("GET", cpu).catch(() => {});
  await expect.poll(() => sandbox.getRequests().peakInFlight, eventually).toBe(3);
  expect(sandbox.requests().map(({ status }) => status)).toEqual([null, null, null]);
});
