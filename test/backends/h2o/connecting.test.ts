import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";

import { proxyFor } from "../../../provider/backends/http.js";
import { SANDBOX_TOKEN as platformToken } from "../../../provider/platforms/h2o/sandbox.js";
import { clientId } from "../../../provider/sandbox/sign-in.js";
import { cpu, fraud } from "../../sandbox/demo.js";
import { privateCa } from "../../support/private-ca.js";
import { type TestSandbox, testSandbox } from "../../support/sandbox.js";
import { failure } from "../contract.js";
import { backendOn } from "./demo.js";

const DISCOVERY = "/.ai.h2o.cloud.discovery";
const withOnly = (env, rest = {}) => backendOn({ env }, {}, rest);
const read = (backend) => backend.read("DeploymentSchedule", cpu);
const exchanges = (sandbox: TestSandbox) => sandbox.requests().filter(({ path }) => path === "/auth/token").length;

function folder() {
  const path = mkdtempSync(join(tmpdir(), "mlsched-h2o-"));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

function fileWith(content: string | Buffer) {
  const path = join(folder(), "file");
  writeFileSync(path, content);
  return path;
}

async function listening(server: Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

describe("the address", () => {
  test("comes from the config, then H2O_CLOUD_DISCOVERY, then H2O_CLOUD_ENVIRONMENT, then the CLI file", async () => {
    const [given, discovery, environment, file] = await Promise.all([1, 2, 3, 4].map(() => testSandbox()));
    const env = { H2OCONFIG: fileWith(`Endpoint = "${file!.url}"`) };
    expect(await withOnly(env).server()).toBe(file!.url);
    Object.assign(env, { H2O_CLOUD_ENVIRONMENT: environment!.url });
    expect(await withOnly(env).server()).toBe(environment!.url);
    Object.assign(env, { H2O_CLOUD_DISCOVERY: discovery!.url + DISCOVERY });
    expect(await withOnly(env).server()).toBe(discovery!.url);
    expect(await withOnly(env, { given: { environment: given!.url } }).server()).toBe(given!.url);
  });

  test.each([
    "cloud.test",
    " https://CLOUD.test:443/ \n",
    `https://cloud.test${DISCOVERY}/`,
    "https://cloud.test/#/home",
  ])("%j is recognised with no request and no token", async (H2O_CLOUD_ENVIRONMENT) => {
    expect(await withOnly({ H2O_CLOUD_ENVIRONMENT }).isServer("https://cloud.test")).toBe(true);
  });

  test("may redirect, and the URL that the environment reports is recorded", async () => {
    const sandbox = await testSandbox();
    const alias = await listening(
      createServer(({ url }, response) => response.writeHead(301, { location: sandbox.url + url }).end()),
    );
    const backend = backendOn(sandbox, { H2O_CLOUD_ENVIRONMENT: alias });
    expect(await backend.isServer(sandbox.url)).toBe(true);
    expect(await backend.server()).toBe(sandbox.url);
    expect(await read(backend)).toBeDefined();
  });

  test.each([
    ["ftp://cloud.test", '"ftp://cloud.test" is not a URL. Set the variable H2O_CLOUD_ENVIRONMENT'],
    ["https://me:hunter2@cloud.test", /^An H2O address cannot hold a user or a password/],
  ])("%s is refused", async (H2O_CLOUD_ENVIRONMENT, message) => {
    await expect(withOnly({ H2O_CLOUD_ENVIRONMENT }).server()).rejects.toMatchObject(failure("bad-setting", message));
  });

  test("is refused when it is not H2O, or has no MLOps", async () => {
    const sandbox = await testSandbox();
    const elsewhere = backendOn(sandbox, { H2O_CLOUD_ENVIRONMENT: `${sandbox.url}/projects` });
    await expect(read(elsewhere)).rejects.toMatchObject(failure("unknown-environment"));
    sandbox.addFault({ fault: "status", status: 200, body: "{}", path: `^${DISCOVERY}/v1/services$` });
    await expect(read(backendOn(sandbox))).rejects.toMatchObject(failure("unsupported", "services/mlops-api"));
  });

  test.each(["H2O_CLOUD_ENVIRONMENT", "H2O_CLOUD_CLIENT_PLATFORM_TOKEN"])(
    "a blank %s fails before any request",
    async (name) => {
      const sandbox = await testSandbox();
      const error = await read(backendOn(sandbox, { [name]: "" })).catch((error) => error);
      expect(error).toMatchObject({ fault: { code: "not-configured" } });
      expect(error.message).toContain(name);
      expect(sandbox.requests()).toEqual([]);
    },
  );
});

describe("H2O's CLI file", () => {
  const saved = (url: string, client = clientId) =>
    `Endpoint = "${url}/"\nPlatformClientID = "${client}"\nPlatformToken = "${platformToken}"\n`;

  test("is found in the home folder", async () => {
    const [{ url }, HOME] = [await testSandbox(), folder()];
    await expect(read(withOnly({ HOME }))).rejects.toMatchObject({ fault: { code: "not-configured" } });
    mkdirSync(join(HOME, ".h2oai"));
    writeFileSync(join(HOME, ".h2oai", "h2o-cli-config.toml"), saved(url));
    expect(await read(withOnly({ HOME }))).toBeDefined();
  });

  test.each([
    ["a byte order mark and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
    ["lower-case keys", (text) => text.toLowerCase()],
    ["the plain ClientID and Token", (text) => text.replaceAll("Platform", "")],
    ["other settings", (text) => `Token = "other"\nClientID = "cli"\n${text}\n[more]\nEndpoint = 1`],
  ])("may have %s", async (_, save) => {
    const { url } = await testSandbox();
    expect(await read(withOnly({ H2OCONFIG: fileWith(save(saved(url))) }))).toBeDefined();
  });

  test("gives its token to no other environment or client", async () => {
    const sandbox = await testSandbox();
    for (const text of [saved("https://cloud.test"), saved(sandbox.url, "another")]) {
      const backend = withOnly({ H2O_CLOUD_ENVIRONMENT: sandbox.url, H2OCONFIG: fileWith(text) });
      await expect(read(backend)).rejects.toMatchObject({ fault: { code: "not-configured" } });
    }
    expect(exchanges(sandbox)).toBe(0);
  });

  test.each([
    ['Endpoint = "x"\nPlatformToken = hunter2', "at line 2"],
    [Buffer.from('\ufeffPlatformToken = "hunter2"', "utf16le"), "UTF-8"],
    ['Endpoint = ["hunter2"]', "has a value for Endpoint that is not text"],
  ])("is never quoted when it is broken (%#)", async (content, words) => {
    const error = await read(withOnly({ H2OCONFIG: fileWith(content) })).catch((thrown) => thrown);
    expect(error).toMatchObject(failure("bad-cli-file", words));
    expect(error.message).not.toContain("hunter2");
  });

  test("must exist when it is named, and is not read when the variables suffice", async () => {
    const H2OCONFIG = join(folder(), "missing.toml");
    await expect(read(withOnly({ H2OCONFIG }))).rejects.toMatchObject(failure("bad-cli-file"));
    expect(await read(backendOn(await testSandbox(), { H2OCONFIG }))).toBeDefined();
  });
});

describe("tokens", () => {
  const many = (backend) => Promise.all(Array.from({ length: 40 }, () => read(backend)));

  test("a run makes one discovery, one exchange and one list", async () => {
    const sandbox = await testSandbox({ settings: { latencyMs: 10 } });
    await many(backendOn(sandbox));
    const others = sandbox.requests().filter(({ path }) => !path.endsWith("/schedule"));
    expect(others.map(({ path }) => path.split("/").at(-1)).sort()).toEqual([
      "clients",
      "deployments",
      "environment",
      "openid-configuration",
      "services",
      "token",
    ]);
    expect(sandbox.getRequests().peakInFlight).toBeLessThanOrEqual(16);
  });

  test("are renewed 5 s before they expire, with the newest refresh token", async () => {
    const sandbox = await testSandbox({ settings: { refreshTokens: "single-use" } });
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const backend = backendOn(sandbox);
    const counts = [];
    for (const seconds of [0, 294, 2, 296]) {
      vi.setSystemTime(Date.now() + seconds * 1000);
      await many(backend);
      counts.push(exchanges(sandbox));
    }
    expect(counts).toEqual([1, 1, 2, 3]);
    expect(sandbox.requests().filter(({ status }) => status !== 200)).toEqual([]);
  });

  test("that are revoked are replaced once, even when many requests fail", async () => {
    const sandbox = await testSandbox();
    const backend = backendOn(sandbox);
    await read(backend);
    sandbox.revokeTokens({ which: "access" });
    await many(backend);
    expect(exchanges(sandbox)).toBe(2);
  });

  test.each([
    ["pulumi", /mlsched:token.*\/auth\/get-platform-token.*unless you pass --run-program\. \[unauthenticated\]/],
    ["cli", /Set the variable H2O_CLOUD_CLIENT_PLATFORM_TOKEN .*get-platform-token\. \[unauthenticated\]/],
  ] as const)("a refused token is tried once, and %s users learn what to do", async (frontEnd, message) => {
    const sandbox = await testSandbox();
    const backend = backendOn(sandbox, { H2O_CLOUD_CLIENT_PLATFORM_TOKEN: "stale" }, { frontEnd });
    await expect(many(backend)).rejects.toThrow(message);
    await expect(backend.deployments(fraud)).rejects.toThrow(message);
    expect(exchanges(sandbox)).toBe(1);
  });

  test("an issuer that was down is asked again", async () => {
    const sandbox = await testSandbox();
    sandbox.addFault({ fault: "status", status: 503, path: "/auth/token" });
    const backend = backendOn(sandbox);
    await expect(backend.presets()).rejects.toMatchObject(failure("server-error"));
    expect(await backend.presets()).toHaveLength(2);
  });

  test("a token that the server echoes reaches neither an error nor the debug log", async () => {
    const sandbox = await testSandbox();
    const body = JSON.stringify({ error: "invalid_grant", error_description: `${platformToken} is unknown` });
    sandbox.addFault({ fault: "status", status: 400, body, path: "/auth/token" });
    const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    onTestFinished(() => write.mockRestore());
    await expect(read(backendOn(sandbox, { MLSCHED_DEBUG: "1" }))).rejects.toMatchObject(
      failure("unauthenticated", '"[token] is unknown"'),
    );
    await read(backendOn(sandbox, { MLSCHED_DEBUG: "1" }));
    const log = write.mock.calls.join("");
    expect(log).toContain(`POST ${sandbox.url}/auth/token 200`);
    expect(log).not.toMatch(new RegExp(`sandbox-(access|platform)|${sandbox.deployment("scorer-cpu").passphrase}`));
  });

  test("H2O_CLOUD_TOKEN_ENDPOINT_URL overrides the issuer's token endpoint", async () => {
    const sandbox = await testSandbox();
    sandbox.addFault({ fault: "html", path: "openid-configuration", times: "always" });
    expect(await read(backendOn(sandbox, { H2O_CLOUD_TOKEN_ENDPOINT_URL: `${sandbox.url}/auth/token` }))).toBeDefined();
  });

  test("H2O_CLOUD_TOKEN_ENDPOINT_URL is called as it is written", async () => {
    const sandbox = await testSandbox();
    const H2O_CLOUD_TOKEN_ENDPOINT_URL = `${sandbox.url}/elsewhere/token/?policy=ci`;
    await expect(read(backendOn(sandbox, { H2O_CLOUD_TOKEN_ENDPOINT_URL }))).rejects.toMatchObject(
      failure("unsupported", "HTTP 404"),
    );
    expect(sandbox.requests().at(-1)).toMatchObject({ path: "/elsewhere/token/", query: { policy: "ci" } });
  });
});

describe("the network", () => {
  test("a private certificate authority is trusted only when its file is set", async () => {
    const tls = await privateCa(folder());
    const sandbox = await testSandbox({ tls });
    const trusting = (file: string) => read(backendOn(sandbox, { MLOPS_AUTH_CA_FILE_OVERRIDE: file }));
    expect(await trusting(tls.caFile)).toBeDefined();
    await expect(trusting("")).rejects.toThrow(/MLOPS_AUTH_CA_FILE_OVERRIDE.*\[untrusted-certificate\]/);
    await expect(trusting((await privateCa(folder())).caFile)).rejects.toMatchObject(failure("untrusted-certificate"));
    await expect(trusting(tls.keyFile)).rejects.toThrow(/BEGIN CERTIFICATE.*\[bad-setting\]/);
    await expect(trusting(join(folder(), "none.pem"))).rejects.toThrow(/ENOENT.*\[bad-setting\]/);
  });

  test("a request goes through the proxy", async () => {
    const sandbox = await testSandbox();
    const tunnels: string[] = [];
    const proxy = createServer().on("connect", ({ url }, socket) => {
      tunnels.push(url!);
      const upstream = connect(Number(new URL(sandbox.url).port), "127.0.0.1");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket.pipe(upstream).pipe(socket);
      onTestFinished(() => void [socket.destroy(), upstream.destroy()]);
    });
    const env = { H2O_CLOUD_ENVIRONMENT: "http://cloud.test", HTTP_PROXY: await listening(proxy) };
    expect(await backendOn(sandbox, env).server()).toBe(sandbox.url);
    expect(new Set(tunnels)).toEqual(new Set(["cloud.test:80"]));
  });

  test.each([
    ["https://a.cloud.test", "", true],
    ["http://a.cloud.test", "", false],
    ["https://127.0.0.1:8443", "", false],
    ["https://a.cloud.test", "*", false],
    ["https://a.cloud.test", "other.test, .Cloud.test", false],
    ["https://a.cloud.test", "*.cloud.test", false],
    ["https://cloud.test", "cloud.test:443", false],
    ["https://cloud.test", "cloud.test:8443", true],
    ["https://mycloud.test", "cloud.test", true],
    ["https://10.96.0.1", "10.0.0.0/8", false],
    ["https://10.96.0.1", "10.0.0.0/16, 10.96.0.1/33, fd00::/8", true],
    ["https://[fd00::1]:6443", "fd00::/8", false],
    ["https://cloud.test", "0.0.0.0/0", true],
  ])("%s with NO_PROXY=%s uses HTTPS_PROXY: %s", (url, NO_PROXY, used) => {
    const proxy = proxyFor(new URL(url), { HTTPS_PROXY: "proxy.test:3128", NO_PROXY });
    expect(proxy).toBe(used ? "http://proxy.test:3128" : undefined);
  });
});
