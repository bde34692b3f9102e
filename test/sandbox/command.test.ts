import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../tools/paths.js";
import { privateCa } from "../support/private-ca.js";
import { answerTo, testSandbox } from "../support/sandbox.js";

const mlsched = join(root, "dist/provider/cli/main.js");

function scratch(name = "mlsched-") {
  const folder = mkdtempSync(join(tmpdir(), name));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

async function start(...flags: string[]) {
  const child = execa(mlsched, ["sandbox", ...flags], { reject: false });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exports = String(await once(child.stdout, "data"));
  return { child, exports, url: /ENVIRONMENT=(.+)/.exec(exports)?.[1] };
}

test.each(["SIGINT", "SIGTERM"] as const)(
  "it prints only exports, and %s stops it cleanly in mid-request",
  async (signal) => {
    const { child, url } = await start(
      "--fleet",
      "examples/fleet.yaml",
      "--set",
      "latencyMs=600000",
      "--set",
      "access=read",
    );
    const control = async (command: string) => (await answerTo(`${url}/sandbox/${command}`, { method: "POST" })).body;
    expect(await control("configure")).toMatchObject({ access: "read", maxReplicas: 8 });
    fetch(`${url}/version`).catch(() => {});
    await expect.poll(async () => (await control("getRequests")).inFlight, { timeout: 20_000 }).toBe(1);
    child.kill(signal);
    expect(await child).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(
        /^export H2O_CLOUD_ENVIRONMENT=http:\/\/127\.0\.0\.1:\d+\nexport H2O_CLOUD_CLIENT_PLATFORM_TOKEN=\S+$/,
      ),
    });
  },
);

test("it serves HTTPS under a private authority, whose path survives the shell", async () => {
  const { caFile, certFile, keyFile } = await privateCa(scratch("mlsched's $files "));
  const { exports, url } = await start("--tls-cert", certFile, "--tls-key", keyFile, "--tls-ca", caFile);
  const request =
    'curl -sS --cacert "$MLOPS_AUTH_CA_FILE_OVERRIDE" "$H2O_CLOUD_ENVIRONMENT/auth/.well-known/openid-configuration"';
  const { stdout } = await execa("sh", ["-c", exports + request]);
  expect(JSON.parse(stdout).token_endpoint).toBe(`${url}/auth/token`);
  await expect(fetch(`${url}/version`)).rejects.toMatchObject({ cause: { code: "UNABLE_TO_VERIFY_LEAF_SIGNATURE" } });
});

test("the manual's shell session gives the reply that it shows", async () => {
  const manual = readFileSync("docs/sandbox.md", "utf8");
  const blocks = (language: string) =>
    [...manual.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))].map(([, code]) => code);
  const cwd = scratch();
  symlinkSync(mlsched, join(cwd, "mlsched"));
  const script = ["trap 'kill $! 2>/dev/null || true' EXIT", ...blocks("sh")].join("\n");
  const { stdout } = await execa("sh", ["-ec", script], {
    cwd,
    env: { PATH: cwd + delimiter + process.env.PATH },
    lines: true,
  });
  expect(stdout.at(-1)).toBe(blocks("json")[0]?.trim());
});

test.each([
  [["sandbx"], /Did you mean sandbox/],
  [["sandbox", "--port", "http"], /0 to 65535/],
  [["sandbox", "--fleet", "missing.yaml"], /Cannot load the fleet in .*missing.yaml:\n.*no such file/],
  [["sandbox", "--set", "pageSize=many"], /pageSize: .*number.*\(got "many"\)/],
  [["sandbox", "--now", "monday"], /2027-01-04T09:00Z \(got "monday"\)/],
  [["sandbox", "--tls-key", "key.pem"], /both --tls-cert and --tls-key/],
  [["sandbox", "--tls-cert", "package.json", "--tls-key", "package.json"], /Cannot serve HTTPS with .*package.json/],
])("mlsched %j exits with 1 and one message", async (args, message) => {
  const { exitCode, stdout, stderr } = await execa(mlsched, args, { reject: false });
  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: "" });
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("a port that is taken is named", async () => {
  const { port } = new URL((await testSandbox()).url);
  const { exitCode, stderr } = await execa(mlsched, ["sandbox", "--port", port], { reject: false });
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(`Port ${port} is in use`)]);
});

test("help loads no library but the argument parser", async () => {
  const report = "process.on('exit', () => console.error(Object.keys(require.cache).join('\\n')))";
  const { stdout, stderr } = await execa("node", ["-e", `${report}; require(process.argv[1])`, mlsched, "--help"]);
  expect(stdout).toContain("sandbox");
  expect(new Set(stderr.match(/(?<=node_modules\/)[^/]+/g))).toEqual(new Set(["commander"]));
});
