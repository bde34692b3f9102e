// The endpoint controller of 3b28c52, in its pod, against routes that today's provider writes.
import { mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";
import { expect, type TestContext, test } from "vitest";
import { minuteOf } from "../../provider/core/time.js";
import { root } from "../../tools/paths.js";
import { apply, failure } from "../backends/contract.js";
import { backendWith } from "../backends/kubernetes/connect.js";
import { KIND, keepRequesting, newWorld } from "../backends/kubernetes/routing/world.js";
import { mlsched } from "../support/cli.js";
import {
  admin,
  createRoute,
  createWorkload,
  eventually,
  freshNamespace,
  ownInterceptor,
  ref,
  removeNamespace,
  replicasOf,
  request,
} from "../support/cluster/index.js";
import { manifestCommand } from "../support/controller.js";
import { createStack } from "../support/pulumi.js";

const RELEASE = "3b28c52";
const HOUR = 3_600_000;

/**
 * The provider moves a route itself when it writes an open window. With its clock this far ahead, the controller finds
 * other windows open, so every move is the controller's and the test waits for no edge.
 */
const CLOCK_AHEAD = `{
  const now = Date.now;
  globalThis.Date = class extends Date {
    constructor(...args) { super(...(args.length > 0 ? args : [Date.now()])); }
    static now() { return now() + ${4 * HOUR}; }
  };
}`;

/** The release's own script and objects, built from git history with today's packages. */
async function releasedController({ onTestFinished }: TestContext, namespace: string): Promise<object[]> {
  const folder = await mkdtemp(join(tmpdir(), "mlsched-release-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const archive = join(folder, "source.tar");
  await execa("git", ["archive", "--output", archive, RELEASE, "provider"], { cwd: root }).catch((cause) => {
    const fix = "This test needs the git history. In a shallow clone, run `git fetch --unshallow`.";
    throw new Error(`Cannot read the commit ${RELEASE}. ${fix}`, { cause });
  });
  await execa("tar", ["-xf", archive], { cwd: folder });

  const source = join(folder, "provider/backends/kubernetes/controller");
  const options = { bundle: true, minify: true, platform: "node", nodePaths: [join(root, "node_modules")] } as const;
  const entryPoints = [join(source, "main.ts")];
  const { outputFiles } = await build({ ...options, entryPoints, banner: { js: CLOCK_AHEAD }, write: false });
  const outfile = join(folder, "manifest.cjs");
  await build({ ...options, entryPoints: [join(source, "manifest.ts")], outfile });
  const { controllerManifest } = createRequire(outfile)(outfile);
  return Object.values(controllerManifest(outputFiles[0]!.text, { namespace }));
}

const began = Date.now();
const inHours = (hours: number) => new Date(began + hours * HOUR);
const cronAt = (hours: number) => `0 ${inHours(hours).getUTCHours()} * * *`;
const timeAt = (hours: number) => inHours(hours).toISOString().slice(11, 16);

const openNow = { name: "now", startCron: cronAt(-1), endCron: cronAt(2) };
const openLater = { name: "later", days: "daily", opensAt: timeAt(2), closesAt: timeAt(6) };

const rule = (name: string) => ({
  name,
  matches: [{ path: { type: "PathPrefix", value: `/${name}` } }],
  backendRefs: [{ name: "cpu", port: 80 }],
});

test.concurrent("the controller of 3b28c52 moves the routes that today's provider writes, and its moves are no drift", async (context) => {
  const namespace = await freshNamespace("old-controller");
  context.onTestFinished(() => removeNamespace(namespace));
  const kedaNamespace = await ownInterceptor(namespace);
  const [controller, stack, opening, closing, detaching, waking] = await Promise.all([
    releasedController(context, namespace),
    createStack({ env: { KUBECONFIG: process.env.KUBECONFIG, MLSCHED_KEDA_NAMESPACE: kedaNamespace } }),
    ...["opening", "closing", "detaching"].map((name) => createRoute(namespace, name, "cpu")),
    createRoute(namespace, "waking", [rule("live"), rule("batch")]),
    ...["cpu", "gpu", "sleeper"].map((name) => createWorkload(namespace, name)),
  ]);
  const services = { sleeper: { name: "sleeper", port: 80 } };
  const schedule = (endpoint: string, window: object, targetDeployment: string, more: object) => ({
    type: "EndpointSchedule",
    name: endpoint,
    args: { namespace, endpoint, windows: [{ ...window, targetDeployment }], ...more },
  });
  await stack.declare([
    schedule("opening", openLater, "gpu", { defaultTarget: "cpu" }),
    schedule("closing", openNow, "gpu", { defaultTarget: "cpu" }),
    schedule("detaching", openNow, "gpu", { detach: true }),
    schedule("waking", openLater, "sleeper", { defaultTarget: "cpu", rule: "batch", services }),
    { type: "OnDemandConfig", name: "sleeper", args: { namespace, deployment: "sleeper", replicas: 1, services } },
  ]);
  await stack.up();

  /** Who answers. A pod sees the wake header only when the request came through the interceptor. */
  async function answer(hostname: string, path?: string) {
    const { status, deployment, headers } = await request(hostname, path);
    if (status === 500 || status === 503) return "nobody";
    return headers?.["x-wake-target"] ? `${deployment}, on demand` : deployment;
  }
  const answers = async () => ({
    opening: await answer(opening),
    closing: await answer(closing),
    detaching: await answer(detaching),
    live: await answer(waking, "/live"),
    batch: await answer(waking, "/batch"),
  });
  const expectAnswers = (expected: object) => eventually(async () => expect(await answers()).toEqual(expected));
  await expectAnswers({ opening: "cpu", closing: "gpu", detaching: "gpu", live: "cpu", batch: "cpu" });

  for (const object of controller) await admin.apply(object);
  await expectAnswers({
    opening: "gpu",
    closing: "cpu",
    detaching: "nobody",
    live: "cpu",
    batch: "sleeper, on demand",
  });
  await eventually(async () => {
    const events = await admin.list(ref("Event", namespace));
    const onRoutes = events.filter(({ involvedObject }) => involvedObject.kind === "HTTPRoute");
    expect(onRoutes.map(({ involvedObject, reason }) => `${involvedObject.name} ${reason}`).sort()).toEqual([
      "closing Moved",
      "detaching Detached",
      "opening Moved",
      "waking Moved",
    ]);
  });

  const drift = await mlsched(["drift", "-", "--format", "json"], { env: stack.env, input: await stack.plan() });
  expect(JSON.parse(drift.stdout).resources).toMatchObject(Array(5).fill({ result: "clean" }));
});

test.concurrent("under that controller, newer inputs are refused, and its upgrade moves the wake header with no failed request", async (context) => {
  const { namespace, hostname, id, target, config, route, read } = await newWorld(context);
  const kedaNamespace = await ownInterceptor(namespace);
  const run = () => backendWith({ kubeconfig: process.env.KUBECONFIG, kedaNamespace });
  const released = await releasedController(context, namespace);
  // With no pod until the route is written, so that its first pass sees the route.
  for (const object of released)
    await admin.apply(object.kind === "Deployment" ? { ...object, spec: { ...object.spec, replicas: 0 } } : object);
  await apply(run(), "OnDemandConfig", target("cpu"), { enabled: true, replicas: 1, idleSeconds: 3600 });
  const weekly = config([["gpu", 10, 12]]);
  const now = minuteOf(new Date());
  expect(await run().validate(KIND, { current: await read(), desired: weekly, fields: [], now })).toContainEqual(
    expect.objectContaining({ severity: "warning", code: "old-controller" }),
  );
  await apply(run(), KIND, id, weekly);
  await admin.apply(released.at(-1));
  const filtersAt = async () => {
    const [rule] = (await route.get()).spec.rules;
    return { rule: rule.filters?.length, backend: rule.backendRefs[0].filters?.length };
  };
  const wakeHeader = async () => (await request(hostname)).headers?.["x-wake-target"];
  await eventually(async () => expect((await replicasOf(namespace, "mlsched-controller")).ready).toBe(1));
  await eventually(async () => expect(await wakeHeader()).toBe(`${namespace}.cpu`));
  const traffic = keepRequesting(context, hostname);

  const dated = {
    ...weekly,
    exceptions: [{ name: "past", dates: ["2020-01-01"], timezone: "UTC", target: target("gpu") }],
  };
  const override = { from: now, to: now + 60, reason: "INC-412", target: target("gpu") };
  const command = `mlsched controller manifest --namespace ${namespace} | kubectl apply -f -`;
  await expect(apply(run(), KIND, id, dated)).rejects.toMatchObject(failure("old-controller", command));
  await expect(run().override!(KIND, { current: await read(), override, now })).rejects.toMatchObject(
    failure("old-controller", command),
  );
  expect(await filtersAt()).toEqual({ backend: 1 });
  // The controller is ready only after a pass, and that pass had nothing to change or to report.
  expect(await route.events()).toEqual([]);

  await execa("kubectl", ["apply", "-f", "-"], { input: (await manifestCommand("--namespace", namespace)).stdout });
  await eventually(async () => expect(await filtersAt()).toEqual({ rule: 1 }));
  expect((await read()).handEdits).toEqual([]);
  await apply(run(), KIND, id, dated);
  // The gateway serves this header only from a spec that also has the wake header on the rule.
  await route.patch([
    { op: "add", path: "/spec/rules/0/filters/0/requestHeaderModifier/set/-", value: { name: "team", value: "a" } },
  ]);
  await eventually(async () =>
    expect((await request(hostname)).headers).toMatchObject({ team: "a", "x-wake-target": `${namespace}.cpu` }),
  );
  expect(await traffic.stop()).toEqual(["200 cpu"]);
});
