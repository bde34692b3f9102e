import { expect, test } from "vitest";
import { answerTo, type TestSandbox, testSandbox } from "../support/sandbox.js";
import { cpu } from "./demo.js";

async function statuses(sandbox: TestSandbox, accessToken: string) {
  const headers = { authorization: `Bearer ${accessToken}` };
  const send = (method: string) => answerTo(`${sandbox.url}/mlops/deployer/v2/${cpu}/onDemand`, { method, headers });
  return [(await send("GET")).status, (await send("PATCH")).status];
}

const accessToken = async (sandbox: TestSandbox, refreshToken?: string) =>
  (await sandbox.signIn(refreshToken)).body.access_token;

test("the API accepts an access token, but not a refresh token", async () => {
  const sandbox = await testSandbox();
  expect(await statuses(sandbox, await accessToken(sandbox))).toEqual([200, 200]);
  expect(await statuses(sandbox, sandbox.env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN)).toEqual([401, 401]);
  expect(await sandbox.signIn("made-up")).toMatchObject({ status: 400, body: { error: "invalid_grant" } });
});

test("a token issued with its own rights ignores the `access` setting", async () => {
  const sandbox = await testSandbox({ settings: { access: "none" } });
  expect(await statuses(sandbox, await accessToken(sandbox))).toEqual([403, 403]);
  const reader = sandbox.issueToken({ access: "read" }).token;
  expect(await statuses(sandbox, await accessToken(sandbox, reader))).toEqual([200, 403]);
});

test("an access token expires in real time, not on the sandbox's clock", async () => {
  const sandbox = await testSandbox();
  const lasting = await accessToken(sandbox);
  sandbox.advanceClock({ by: "24h" });
  sandbox.configure({ accessTokenSeconds: 1 });
  const brief = await accessToken(sandbox);
  await expect.poll(() => statuses(sandbox, brief), { timeout: 20_000, interval: 300 }).toEqual([401, 401]);
  expect(await statuses(sandbox, lasting)).toEqual([200, 200]);
});

test.each([
  ["rotating", 200],
  ["single-use", 400],
] as const)("a %s refresh token, used twice, gives %i", async (refreshTokens, status) => {
  const sandbox = await testSandbox({ settings: { refreshTokens } });
  const { refresh_token } = (await sandbox.signIn()).body;
  expect(refresh_token).toMatch(/^sandbox-refresh-/);
  expect((await sandbox.signIn()).status).toBe(status);
  expect((await sandbox.signIn(refresh_token)).status).toBe(200);
});

test("a client can sign in again after access tokens are revoked, but not after all tokens are", async () => {
  const sandbox = await testSandbox();
  const token = await accessToken(sandbox);
  sandbox.revokeTokens({ which: "access" });
  expect(await statuses(sandbox, token)).toEqual([401, 401]);
  expect((await sandbox.signIn()).status).toBe(200);
  sandbox.revokeTokens({ which: "all" });
  expect((await sandbox.signIn()).status).toBe(400);
});
