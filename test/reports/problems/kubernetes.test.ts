import { describe, expect, test } from "vitest";
import { mlsched } from "../../support/cli.js";
import { freezeClock } from "../../support/clock.js";
import { fakeCluster } from "../../support/fake-cluster.js";
import { withRules } from "../policy/files.js";
import { daily, reportOf } from "../review/servers/engines.js";
import { InProcessStack, type Program } from "../review/servers/in-process.js";
import { at, codesOf, reportsOf } from "./reports.js";

const namespace = "ml";
const gpuHours = (more = {}): Program[string] => [
  "DeploymentSchedule",
  { namespace, deployment: "gpu", replicas: 0, windows: [daily("day", 8, 18, 2)], ...more },
];
const routes = (more = {}): Program[string] => [
  "EndpointSchedule",
  { namespace, endpoint: "score", defaultTarget: "cpu", windows: [daily("day", 9, 17, "gpu")], ...more },
];
const toService = (name: string, port = 80) => ({ spec: { rules: [{ backendRefs: [{ name, port }] }] } });
const containers = (portName = "http") => [
  { ports: [{ name: portName, containerPort: 8080 }], resources: { limits: { "nvidia.com/gpu": "4" } } },
];

/** The workloads `cpu` and `gpu`, a controller, and the route `score` to `cpu`. The program is applied at 06:00. */
async function world(program: Program = { gpuHours: gpuHours(), routes: routes() }) {
  freezeClock(at("06:00"));
  const cluster = await fakeCluster(namespace);
  const scale = (name: string, replicas: number, availableReplicas = replicas, status = {}) => {
    const labels = { app: name };
    const template = { metadata: { labels }, spec: { containers: containers() } };
    const spec = { replicas, selector: { matchLabels: labels }, template };
    cluster.put("deployments", name, { spec, status: { availableReplicas, ...status } });
  };
  for (const name of ["cpu", "gpu"]) {
    scale(name, name === "cpu" ? 1 : 0);
    cluster.put("services", name, { spec: { selector: { app: name }, ports: [{ port: 80, targetPort: "http" }] } });
  }
  cluster.put("deployments", "controller", {
    metadata: { labels: { "app.kubernetes.io/name": "mlsched-controller" } },
    spec: {
      replicas: 1,
      template: { metadata: { annotations: { "mlsched/route-format": "3" } }, spec: { containers: [] } },
    },
    status: { availableReplicas: 1 },
  });
  cluster.put("httproutes", "score", toService("cpu"));
  cluster.put("services", "front", { spec: { type: "ClusterIP", ports: [{ port: 80, targetPort: "http" }] } });
  const stack = new InProcessStack(cluster.env);
  await stack.up(program);

  const pod = (app: string, since: string, status = {}, spec: object = { nodeName: "node" }) =>
    cluster.put("pods", `${app}-1`, {
      metadata: { labels: { app }, creationTimestamp: at(since) },
      spec: { containers: containers(), ...spec },
      status,
    });
  const reports = reportsOf(["--namespace", namespace], cluster.env, () => stack.plan(program));
  const check = (time: string, ...flags: string[]) => {
    freezeClock(at(time));
    return reports(...flags);
  };
  return { ...cluster, stack, scale, pod, check };
}

type World = Awaited<ReturnType<typeof world>>;

const unschedulable = ({ pod }: World) => {
  const message = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu.";
  return pod("gpu", "08:00", { conditions: [{ type: "PodScheduled", status: "False", message }] }, {});
};
const waiting = (reason: string) => ({ containerStatuses: [{ state: { waiting: { reason } } }] });
const kedaFails = ({ get }: World) => {
  get("scaledobjects", "gpu").status = { conditions: [{ type: "Ready", status: "False", message: "no scaler" }] };
};

describe("a start that cannot succeed is an error after two minutes, with its cause", () => {
  const quota = 'pods "gpu-1" is forbidden: exceeded quota: gpus, requested: 4, limited: 0';
  const crashed = { restartCount: 3, state: { running: {} }, lastState: { terminated: { startedAt: at("08:00") } } };
  test.for<[cause: string, requested: number, breaks: (world: World) => unknown]>([
    ["no free GPU", 2, unschedulable],
    ["no node takes its pod", 2, ({ pod }) => pod("gpu", "08:00", {}, {})],
    ["its image does not pull", 2, ({ pod }) => pod("gpu", "08:00", waiting("ImagePullBackOff"))],
    ["its pod keeps crashing", 2, ({ pod }) => pod("gpu", "08:00", waiting("CrashLoopBackOff"))],
    ["its pod keeps crashing", 2, ({ pod }) => pod("gpu", "08:00", { containerStatuses: [crashed] })],
    [
      'the quota "gpus" refuses its pods',
      2,
      ({ scale }) => scale("gpu", 2, 0, { conditions: [{ type: "ReplicaFailure", status: "True", message: quota }] }),
    ],
    ["KEDA has not raised the count", 0, () => {}],
  ])("%s", async ([cause, requested, breaks]) => {
    const cluster = await world();
    cluster.scale("gpu", requested, 0);
    breaks(cluster);
    expect(await cluster.check("08:01")).toMatchObject({ exitCode: 0, problems: [] });
    const { exitCode, problems, firstLines } = await cluster.check("08:02");
    expect(exitCode).toBe(2);
    expect(problems).toMatchObject([{ code: "start-late", deployment: { name: "gpu" }, since: at("08:00") }]);
    for (const line of firstLines) expect(line).toContain(`"gpu" runs 0 of 2 replicas: ${cause}`);
  });
});

test("a slow start, and a node that is being added, get the whole time that a start may take", async () => {
  const cluster = await world();
  const { scale, pod, put, check } = cluster;
  scale("gpu", 2, 0);
  pod("gpu", "08:00");
  expect(await check("08:14")).toMatchObject({ exitCode: 0, problems: [] });
  expect(codesOf(await check("08:15"))).toEqual(["error start-late"]);
  expect(await check("08:15", "--start-timeout", "30m")).toMatchObject({ exitCode: 0 });

  const involvedObject = { uid: unschedulable(cluster).metadata.uid };
  put("events", "up", { involvedObject, reason: "TriggeredScaleUp", lastTimestamp: at("08:01") });
  expect(await check("08:14")).toMatchObject({ exitCode: 0 });
  expect((await check("08:15")).firstLines[0]).toContain("a node is still being added");
  put("events", "failed", { involvedObject, reason: "FailedScaleUp", lastTimestamp: at("08:03") });
  expect((await check("08:04")).firstLines[0]).toContain("no free GPU");
});

test("a pod that is replaced inside a window is only starting", async () => {
  const { scale, pod, check } = await world({ gpuHours: gpuHours() });
  scale("gpu", 2, 1);
  pod("gpu", "12:00");
  expect(await check("12:10")).toMatchObject({ exitCode: 0, problems: [] });
  expect((await check("12:20")).problems).toMatchObject([{ code: "start-late", since: at("12:00") }]);
});

test("KEDA's fault and a second autoscaler are both named", async () => {
  const cluster = await world({ gpuHours: gpuHours() });
  kedaFails(cluster);
  expect(codesOf(await cluster.check("06:01"))).toEqual(["warning keda-trouble"]);
  expect((await cluster.check("08:05")).firstLines[0]).toContain("runs 0 of 2 replicas: KEDA reports a fault");

  cluster.put("horizontalpodautoscalers", "old", { spec: { scaleTargetRef: { name: "gpu" }, maxReplicas: 1 } });
  cluster.scale("gpu", 1);
  const report = await cluster.check("08:05");
  expect(codesOf(report)).toEqual(["error start-late", "error keda-trouble", "error other-autoscaler"]);
  expect(report.firstLines[0]).toContain('runs 1 of 2 replicas: the HorizontalPodAutoscaler "old"');
});

test("a pinned count that does not start is late", async () => {
  const { get, scale, pod, check } = await world({ gpuHours: gpuHours() });
  get("scaledobjects", "gpu").metadata.annotations["autoscaling.keda.sh/paused-replicas"] = "4";
  scale("gpu", 4, 0);
  pod("gpu", "10:00");
  expect(await check("10:10")).toMatchObject({ exitCode: 0, problems: [] });
  expect((await check("10:15")).firstLines[0]).toContain('"gpu" runs 0 of 4 replicas');
});

test.for<[edit: string, edits: (world: World) => unknown]>([
  [
    "a trigger",
    ({ get }) => Object.assign(get("scaledobjects", "gpu").spec.triggers[0].metadata, { end: "0 9 * * *" }),
  ],
  ["a route's labels", ({ get }) => delete get("httproutes", "score").metadata.labels],
])("an edit of %s is an error before the next edge", async ([, edits]) => {
  const cluster = await world();
  edits(cluster);
  const report = await cluster.check("07:00");
  expect([report.exitCode, codesOf(report)]).toEqual([2, ["error edited-elsewhere"]]);
  expect(report.firstLines).toEqual([expect.stringContaining("made by hand"), expect.stringMatching(/^Drift in 1 /)]);
});

test("replicas that stay after a window are a warning with their cost", async () => {
  const { scale, check } = await world({ gpuHours: gpuHours() });
  scale("gpu", 2);
  expect(await check("18:05")).toMatchObject({ problems: [] });
  const report = await check("18:10", "--gpu-hour-price", "€2.50");
  expect([report.exitCode, codesOf(report)]).toEqual([0, ["warning too-many-replicas"]]);
  expect(report.problems[0].problem).toContain("8 GPU-hours, or €20.00");
});

test("pods are listed once, and only when replicas are missing. Without the permission, that is said", async () => {
  const { scale, check, env, requests, forbidden } = await world();
  await check("07:00");
  expect(requests).not.toContain("GET pods");
  scale("gpu", 2, 0);
  scale("cpu", 1, 0);
  freezeClock(at("08:05"));
  await reportOf(["status", "--namespace", namespace], env);
  expect(requests.filter((each) => /pods|events/.test(each))).toEqual(["GET pods"]);

  scale("cpu", 1);
  forbidden.add("pods");
  const report = await check("08:05");
  expect(report).toMatchObject({ exitCode: 1, notChecked: [{ reason: expect.stringContaining("pods") }] });
  expect(report.firstLines[0]).toBe("Every endpoint is served. Not everything was checked");
  for (const text of report.texts) expect(text).toMatch(/Not checked.*why replicas are missing/s);
  for (const error of report.errors) expect(error).toContain("add --allow-unchecked");
  expect(await check("08:05", "--allow-unchecked")).toMatchObject({ exitCode: 0, errors: ["", ""] });
  expect(codesOf(await check("08:15"))).toEqual(["error start-late"]);
  forbidden.clear();
  expect((await check("08:05")).exitCode).toBe(0);
});

describe("an endpoint", () => {
  test("whose default target has no ready pod is not served", async () => {
    const { scale, pod, check } = await world();
    scale("cpu", 1, 0);
    pod("cpu", "07:00", waiting("ErrImagePull"));
    const { exitCode, endpoints, firstLines } = await check("07:00");
    expect([exitCode, endpoints[0].served]).toEqual([2, false]);
    const line = 'Not served: "score", because "cpu" has no ready replica: its image does not pull';
    expect(firstLines).toEqual([line, expect.stringContaining(line)]);
  });

  test("with no schedule shows its real backends, in a status and in a review", async () => {
    const { check, stack, put, scale } = await world({ gpuHours: gpuHours() });
    const report = await check("07:00");
    expect(report).toMatchObject({ exitCode: 0, endpoints: [{ served: true, backends: ["cpu"] }] });
    expect(report.texts[0]).toMatch(/^Every endpoint is served\n.*\nscore +No schedule +cpu /s);
    const called = report.deployments.filter(({ backendOf }) => backendOf.length > 0);
    expect(called).toMatchObject([{ name: "cpu", backendOf: [{ name: "score" }] }]);
    const { changes } = await stack.review({ gpuHours: gpuHours(), routes: routes() });
    expect(changes[0].words).toEqual(["Every day 09:00 to 17:00: gpu, was cpu"]);

    put("httproutes", "score", { spec: { rules: [{ backendRefs: [{ namespace: "web", name: "site", port: 80 }] }] } });
    expect((await check("07:00", "--allow-unchecked")).firstLines[0]).toBe('Not checked: "score"');
    scale("cpu", 0);
    for (const [route, cause] of [
      [toService("cpu"), '"cpu" has 0 replicas'],
      [toService("gone"), 'Service "gone" does not exist'],
      [toService("gpu", 81), 'Service "gpu" has no port 81'],
    ] as const) {
      put("httproutes", "score", route);
      const { stdout, exitCode } = await mlsched(["status", "-n", namespace, "--fail-on-findings"], {
        env: report.env,
      });
      expect([exitCode, stdout.split("\n")[0]]).toEqual([2, `Not served: "score", because ${cause}`]);
    }
  });

  test("whose Service uses a port that the ready pods lack is not served", async () => {
    const { get, scale, pod, check } = await world({ routes: routes({ endpoint: "front", endpointKind: "Service" }) });
    const notServed = async () =>
      (await check("07:00")).problems.flatMap(({ code, endpoint, summary }) =>
        code === "not-served" ? `${endpoint.name}: ${summary}` : [],
      );
    expect(await notServed()).toEqual([]);
    get("services", "front").spec.ports.push({ port: 81, targetPort: "grpc" });
    expect(await notServed()).toEqual([expect.stringMatching(/^Service\/front: .* port "grpc"/)]);

    // A rollout that renames the port is stuck, so the template has the port and the ready pod has not.
    get("services", "front").spec.ports.pop();
    scale("cpu", 1, 1, { replicas: 2, updatedReplicas: 1 });
    pod("cpu", "06:00", { conditions: [{ type: "Ready", status: "True" }] }, { containers: containers("old") });
    expect(await notServed()).toEqual([expect.stringContaining('"cpu" uses'), expect.stringContaining('"front" uses')]);
  });

  test("whose Service has a port number that no container knows is not served", async () => {
    const { get, check } = await world();
    const { containers: own } = get("deployments", "cpu").spec.template.spec;
    const withPort = (targetPort: number) => {
      get("services", "cpu").spec.ports[0].targetPort = targetPort;
      return check("07:00");
    };
    expect(await withPort(8080)).toMatchObject({ exitCode: 0, problems: [] });
    const { exitCode, firstLines } = await withPort(8000);
    expect([exitCode, firstLines[0]]).toEqual([2, expect.stringMatching(/^Not served: .* the port 8000/)]);

    own[0].args = ["--port=8000"];
    expect(await withPort(8000)).toMatchObject({ exitCode: 0, problems: [] });
    own.push({ name: "declares-no-port" });
    expect(await withPort(9000)).toMatchObject({ exitCode: 0, problems: [] });
  });

  test("whose Service selects no Deployment is judged by the pods, or is not checked", async () => {
    const { get, pod, check, forbidden } = await world();
    get("services", "cpu").spec.selector = { app: "other" };
    const { exitCode, firstLines } = await check("07:00");
    expect([exitCode, firstLines[0]]).toEqual([2, 'Not served: "score", because Service "cpu" selects no ready pod']);
    const policy = withRules({ name: "off", namespace, endpoint: "score", minReplicas: 0 });
    expect(await check("07:00", ...policy)).toMatchObject({ exitCode: 0, endpoints: [{ off: true }] });

    pod("other", "06:00", { conditions: [{ type: "Ready", status: "True" }] });
    expect(await check("07:00")).toMatchObject({ exitCode: 0, endpoints: [{ served: true }], notChecked: [] });
    forbidden.add("pods");
    for (const text of (await check("07:00")).texts) expect(text).toMatch(/Not checked.*whether "score" is served/s);
  });

  test("that only redirects is served", async () => {
    const { put, check } = await world({ gpuHours: gpuHours() });
    put("httproutes", "score", { spec: { rules: [{ filters: [{ type: "RequestRedirect" }] }] } });
    expect((await check("07:00")).endpoints).toMatchObject([{ served: true, backends: ["a redirect"] }]);
  });

  test("whose target is pinned above zero has no outage", async () => {
    const cpuHours = gpuHours({ deployment: "cpu", replicas: 1 });
    const { get, scale, check } = await world({ cpuHours, gpuHours: gpuHours(), routes: routes() });
    get("scaledobjects", "cpu").metadata.annotations["autoscaling.keda.sh/paused-replicas"] = "4";
    scale("cpu", 4);
    const report = await check("07:00");
    expect(report).toMatchObject({ exitCode: 0, problems: [], endpoints: [{ served: true, notes: [] }] });
    expect(report.deployments[1]).toMatchObject({ name: "cpu", status: "paused", wantedReplicas: 4 });
    expect(report.texts.join()).not.toContain("Requests fail");
  });

  test("does not move to a window's target that is pinned, and says so", async () => {
    const { get, scale, env } = await world();
    get("scaledobjects", "gpu").metadata.annotations["autoscaling.keda.sh/paused-replicas"] = "4";
    scale("gpu", 4);
    freezeClock(at("10:00"));
    const report = await reportOf(["status", "-n", namespace], env);
    expect(report.problems).toMatchObject([{ code: "target-waiting", summary: expect.stringContaining("is paused") }]);
    expect(JSON.stringify(report)).not.toContain("Requests fail");
  });

  test("at a zero that the code accepts is off on purpose", async () => {
    const off = { deployment: "cpu", replicas: 1, windows: [daily("night", 1, 5, 0)] };
    const { scale, check, stack } = await world({ off: gpuHours({ ...off, acceptFindings: ["routes-to-zero"] }) });
    scale("cpu", 0);
    const report = await check("03:00");
    expect([report.exitCode, report.firstLines[0]]).toEqual([0, 'Off on purpose: "score"']);
    freezeClock(at("06:00"));
    await stack.up({ off: gpuHours(off) });
    freezeClock("2027-03-10T03:00:00Z");
    expect(codesOf(await reportOf(["status", "-n", namespace], report.env))).toEqual(["error not-served"]);
  });

  test("shows a missing target and a missing controller together, and both are errors", async () => {
    const { remove, check, env } = await world();
    remove("deployments", "controller");
    expect(codesOf(await check("07:00"))).toEqual(["error no-controller"]);
    remove("services", "cpu");
    const report = await reportOf(["status", "-n", namespace], env);
    expect(codesOf(report)).toEqual(["error not-served", "error target-gone", "error no-controller"]);
  });

  test("that waits for a Service with no endpoint says so, and is an error when that lasts", async () => {
    const { scale, stack, env, get, forbidden } = await world({ gpuHours: gpuHours() });
    scale("gpu", 2);
    get("services", "gpu").spec.selector.more = "label";
    freezeClock(at("10:00"));
    await stack.up({ gpuHours: gpuHours(), routes: routes({ services: { gpu: { name: "gpu" } } }) });
    const problemsAt = async (time: string) => {
      freezeClock(at(time));
      return (await reportOf(["status", "-n", namespace], env)).problems;
    };
    const waiting = { code: "target-waiting", problem: expect.stringContaining('Service "gpu" leads to none') };
    expect(await problemsAt("10:00")).toMatchObject([{ ...waiting, severity: "warning" }]);
    expect(await problemsAt("11:00")).toMatchObject([{ ...waiting, severity: "error" }]);
    forbidden.add("endpointslices");
    expect(await problemsAt("11:00")).toMatchObject([{ code: "target-waiting", severity: "error" }]);
  });

  test("whose controller hangs over an edge is an error, and does not wait for a target that is ready", async () => {
    const { scale, check } = await world();
    scale("gpu", 2);
    expect(await check("09:01")).toMatchObject({ exitCode: 0, endpoints: [{ waitingFor: null }] });
    const report = await check("09:02");
    expect(report.problems).toMatchObject([{ code: "target-waiting", severity: "error", since: at("09:00") }]);
  });
});

describe("sentences about a cluster", () => {
  test("a target that the hold keeps running does not fail requests", async () => {
    const off = gpuHours({ deployment: "cpu", replicas: 1, windows: [daily("night", 1, 5, 0)] });
    const outageOf = async (program: Program) =>
      (await (await world(program)).check("07:00")).findings.find(({ code }) => code === "routes-to-zero").problem;
    expect(await outageOf({ off })).toContain("Requests fail.");
    expect(await outageOf({ off, gpuHours: gpuHours(), routes: routes() })).toContain("keeps a target running");
  });

  test("a move that is only due is no edit made by hand", async () => {
    const program = { gpuHours: gpuHours(), routes: routes() };
    const { remove, scale, stack } = await world(program);
    remove("deployments", "controller");
    scale("gpu", 2);
    freezeClock(at("10:00"));
    await stack.refresh();
    const { changes } = await stack.review(program);
    expect(changes[0].words).toEqual(["Moves the traffic, which is due, because no controller has moved it"]);
  });

  test("override --clear names the target that has the traffic", async () => {
    const { scale, env, check } = await world();
    const override = (...flags: string[]) =>
      reportOf(["override", "-n", namespace, "--endpoint", "score", ...flags], env);
    scale("gpu", 1);
    await override("--target", "gpu", "--for", "1h");
    scale("cpu", 1, 0);
    expect(await override("--clear")).toMatchObject({ inForce: "gpu" });
    expect((await check("06:01")).endpoints).toMatchObject([{ served: true, waitingFor: { name: "cpu" } }]);
  });

  test.for([
    ["frnt", 'Did you mean "Service/front"?'],
    ["cpu", 'write "Service/cpu"'],
  ])("override --endpoint %s offers the Service", async ([name, offer]) => {
    const { env } = await world({ routes: routes({ endpoint: "front", endpointKind: "Service" }) });
    const flags = ["override", "-n", namespace, "--endpoint", name!, "--target", "gpu", "--for", "1h"];
    expect(await mlsched(flags, { env })).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(offer!) });
  });

  test("after an override with autoscaling, the schedule's own count is named", async () => {
    const autoscaling = { maxReplicas: 4, stabilizationWindow: "10m", triggers: [] };
    const { env } = await world({ gpuHours: gpuHours({ replicas: 1, autoscaling }) });
    const flags = ["override", "-n", namespace, "--deployment", "gpu", "--replicas", "8", "--for", "1h"];
    expect(await reportOf(flags, env)).toMatchObject({ inForce: "8 replicas", afterwards: "1 replica" });
  });

  test("a write that may not protect the pods says so", async () => {
    const { env, forbidden } = await world({ gpuHours: gpuHours() });
    const flags = (count: string) => [
      "override",
      "-n",
      namespace,
      "--deployment",
      "gpu",
      "--replicas",
      count,
      "--for",
      "1h",
    ];
    expect((await reportOf(flags("3"), env)).notes).toEqual([]);
    forbidden.add("scaledobjects/status");
    freezeClock(at("06:10"));
    expect((await reportOf(flags("4"), env)).notes).toEqual([expect.stringContaining("scaledobjects/status")]);
  });
});
