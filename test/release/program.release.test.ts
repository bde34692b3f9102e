import { once } from "node:events";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { root } from "../../tools/paths.js";
import { appliedSandbox, REPORT_TIME, storedFor } from "../compat/release.js";
import { spawnMlsched } from "../support/cli.js";
import { setChildClock } from "../support/clock.js";
import { fakeCluster } from "../support/fake-cluster.js";
import { scratchFolder } from "../support/package.js";
import { privateCa } from "../support/private-ca.js";
import { writeFiles } from "../support/pulumi/project.js";
import { pathWithoutNode, standalone } from "../support/release.js";
import { testSandbox } from "../support/sandbox.js";

// The program runs in a Node.js project whose files and options it must not use.

let cwd: string;
beforeAll(async () => {
  cwd = await scratchFolder();
  const fails = 'console.error("loaded from the project"); process.exit(9);';
  await writeFiles(cwd, {
    "package.json": '{ "name": "mlsched", "version": "9.9.9", "type": "module" }',
    "hook.cjs": fails,
    "node_modules/supports-color/index.js": fails,
    "node_modules/luxon/index.js": fails,
    "requests.csv": (await execa("node", [join(root, "examples/made-up-traffic.mjs"), "gpu"])).stdout,
  });
});

function start(args: readonly string[], env: NodeJS.ProcessEnv, input = "") {
  const fixed = { HOME: cwd, PATH: pathWithoutNode, NODE_OPTIONS: "--require ./hook.cjs --no-such-flag" };
  return execa(standalone, args, { cwd, env: { ...env, ...fixed }, extendEnv: false, input, reject: false });
}

/** Runs both at the start of the same minute, and returns what the standalone program printed. */
async function expectSameAsPackage(command: string, given: NodeJS.ProcessEnv, input?: string) {
  const [args, env] = [command.split(" "), { ...given }];
  setChildClock(env, REPORT_TIME);
  const [ours, theirs] = await Promise.all([
    start(args, { ...env, MLSCHED_NODE: env.NODE_OPTIONS }, input),
    spawnMlsched(args, { env, cwd, input }),
  ]);
  const shown = ({ exitCode, stdout, stderr }: typeof ours | typeof theirs) => ({ exitCode, stdout, stderr });
  expect(shown(ours)).toEqual(shown(theirs));
  return ours.stdout + ours.stderr;
}

test.each([
  ["--help", "Exit codes"],
  ["statsu", "Did you mean status?"],
  ["review - --format html", "<svg", "plugin-plan-changed.json"],
  ["drift -", "0 differences", "pulumi-plan-same.json"],
  ["status --workspace fraud --timezone Europe/Berlin", "office"],
  ["savings --workspace fraud --month 2027-02 --format csv", "office"],
  ["suggest --workspace fraud --traffic requests.csv --capacity 120", "gpu"],
  ["override --workspace fraud --deployment gpu --replicas 6 --for 3h --dry-run", "6 replicas"],
  ["renew --workspace fraud --dry-run", "enew"],
  ["import --workspace fraud --format python", "DeploymentSchedule"],
  ["controller manifest --namespace ml", "endpoint controller"],
  ["watch manifest --namespace ml --prometheus-operator", "binaryData"],
])("mlsched %s prints what the npm package prints", async (command, part, file?: string) => {
  const sandbox = await appliedSandbox("2bb56f7");
  const input = file && storedFor(sandbox, `h2o/${file}`, "2bb56f7");
  const printed = await expectSameAsPackage(command, sandbox.env, input);
  expect(printed).toContain(part);
  if (command !== "statsu") expect(printed).not.toMatch(/^error: /m);
});

test("it reads a kubeconfig and a cluster", async () => {
  const cluster = await fakeCluster();
  cluster.put("deployments", "llm", { spec: { replicas: 2, template: { spec: { containers: [] } } } });
  expect(await expectSameAsPackage("status --namespace ml", cluster.env)).not.toMatch(/^error: /m);
  expect(cluster.requests).toContain("GET deployments");
});

test("it trusts a private authority, and goes through a proxy", async () => {
  const status = ["status", "--workspace", "fraud"];
  const secure = await testSandbox({ tls: await privateCa(await scratchFolder()) });
  expect(await start(status, secure.env)).toMatchObject({ exitCode: 0, stderr: "" });

  const sandbox = await testSandbox();
  const tunnels: unknown[] = [];
  const proxy = createServer().on("connect", ({ url }, socket) => {
    tunnels.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const upstream = connect(Number(new URL(sandbox.url).port), "127.0.0.1");
    for (const end of [socket, upstream]) end.on("error", () => {});
    socket.pipe(upstream).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  const HTTP_PROXY = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const env = { ...sandbox.env, H2O_CLOUD_ENVIRONMENT: "http://cloud.test", HTTP_PROXY };
  expect(await start(status, env)).toMatchObject({ exitCode: 0, stderr: "" });
  expect(tunnels).toContain("cloud.test:80");
});

test("watch serves its metrics, and stops on a signal", async () => {
  const sandbox = await testSandbox();
  const watch = start(["watch", "--workspace", "fraud", "--listen", "127.0.0.1:0"], sandbox.env);
  onTestFinished(() => void watch.kill("SIGKILL"));
  let log = "";
  for (const stream of [watch.stdout, watch.stderr]) stream.on("data", (more) => (log += more));
  const metrics = async () =>
    (await fetch(`${/http:\/\/127\.0\.0\.1:\d+(?=\/metrics)/.exec(log)?.[0]}/metrics`)).text();
  await expect.poll(metrics, { timeout: 30_000 }).toContain('deployment="scorer-gpu"');
  watch.kill("SIGTERM");
  expect((await watch).exitCode).toBe(0);
});
