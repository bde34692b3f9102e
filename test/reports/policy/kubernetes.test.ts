import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { TYPE_PREFIX, UNKNOWN_VALUE } from "../../../provider/frontends/pulumi/wire.js";
import { mlsched } from "../../support/cli.js";
import { freezeClock } from "../../support/clock.js";
import { fakeCluster } from "../../support/fake-cluster.js";
import { daily, reportOf } from "../review/servers/engines.js";
import { InProcessStack, type Program } from "../review/servers/in-process.js";
import { broken, ofPolicy, withRules } from "./files.js";

const namespace = "prod";
const RULES = [
  { name: "kyc", namespace, deployment: "kyc-*", minReplicas: 2 },
  { name: "score", namespace, endpoint: "score", minReplicas: 1 },
  { name: "gpus", namespace, maxGpus: 8 },
];

function workload(name: string, replicas?: number, gpus = 1, kind = "Deployment") {
  const labels = { app: name };
  const containers = [{ name, resources: { limits: { "nvidia.com/gpu": `${gpus}` } } }];
  const spec = {
    replicas,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers } },
  };
  return { kind, metadata: { name, namespace }, spec };
}
const route = (...backendRefs: object[]) => ({
  kind: "HTTPRoute",
  metadata: { name: "score", namespace },
  spec: { rules: [{ backendRefs }] },
});
const to = (name: string, weight?: number) => ({ name, port: 80, weight });
const [A, B, ROUTE] = [workload("kyc-a", 2), workload("kyc-b", 2), route(to("kyc-a"))];
const OTHER = { ...ROUTE, metadata: { name: "other", namespace } };
const SET = workload("kyc-set", 2, 1, "StatefulSet");
const scaler = (kind: string, spec: object) => ({
  kind,
  metadata: { name: "scaler", namespace },
  spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "kyc-b" }, ...spec },
});
const hpa = (minReplicas: number, maxReplicas: number) =>
  scaler("HorizontalPodAutoscaler", { minReplicas, maxReplicas });
const HOURS: Program = {
  llm: ["DeploymentSchedule", { namespace, deployment: "llm", replicas: 0, windows: [daily("day", 8, 18, 1)] }],
};

type Manifest = { kind: string; metadata: { name: string } };
type Change = [before: Manifest | undefined, after: Manifest | undefined];

const actionOf = ([before, after]: Change) => (before && after ? "update" : after ? "create" : "delete");

function pulumiSteps(changes: Change[], suffix = "") {
  return changes.map((change, index) => {
    const type = `kubernetes:group/v1:${(change[0] ?? change[1])!.kind}${suffix}`;
    const [oldState, newState] = change.map((inputs) => inputs && { type, inputs });
    return { op: actionOf(change), urn: `urn:pulumi:dev::models::${type}::${index}`, oldState, newState };
  });
}

function terraformPlan(changes: Change[], type = "kubernetes_manifest") {
  const valuesOf = (manifest: Manifest) =>
    type === "kubectl_manifest" ? { yaml_body: stringify(manifest) } : { manifest };
  const resource_changes = changes.map((change, index) => {
    const [before, after] = change.map((manifest) => (manifest ? valuesOf(manifest) : null));
    const about = { type, name: `r${index}`, address: `${type}.r${index}` };
    return { ...about, mode: "managed", change: { actions: [actionOf(change)], before, after } };
  });
  return { format_version: "1.2", planned_values: {}, resource_changes };
}

/** Only `llm` has a schedule. By day, 7 GPUs run. */
async function world() {
  freezeClock("2027-01-04T05:00Z");
  const cluster = await fakeCluster(namespace);
  for (const each of [A, B, SET, workload("llm", 0)]) {
    const { name } = each.metadata;
    cluster.put(`${each.kind.toLowerCase()}s`, name, { ...each, status: { availableReplicas: each.spec.replicas } });
    cluster.put("services", name, { spec: { selector: { app: name }, ports: [{ port: 80 }] } });
  }
  cluster.put("httproutes", "score", ROUTE);
  const stack = new InProcessStack(cluster.env);
  await stack.up(HOURS);
  const run = (args: string[], plan?: object) => reportOf(args, cluster.env, JSON.stringify(plan));
  const review = (plan: object, ...flags: string[]) => run(["review", "-", ...withRules(...RULES), ...flags], plan);
  return { ...cluster, stack, run, review, steps: JSON.parse(await stack.plan(HOURS)).steps };
}

test.for<[string, Change[], string[]]>([
  ["a new image", [[A, A]], []],
  ["a deleted target", [[A, undefined]], ["kyc-a"]],
  ["a target that is stopped", [[A, workload("kyc-a", 0)]], ["kyc-a"]],
  ["a deleted workload that is no target", [[B, undefined]], []],
  ["another backend for the scheduled route", [[ROUTE, route(to("llm"))]], []],
  ["another backend for another route", [[OTHER, { ...route(to("llm")), metadata: OTHER.metadata }]], ["other"]],
])("with no policy, a review does not pass what the same apply may break: %s", async ([, changes, unchecked]) => {
  const { run, stack } = await world();
  const inputs = { namespace, endpoint: "score", defaultTarget: "kyc-a", windows: [daily("day", 9, 17, "llm")] };
  const { steps } = JSON.parse(await stack.plan({ ...HOURS, routes: ["EndpointSchedule", inputs] }));
  const { exitCode, notChecked } = await run(["review", "-"], { steps: [...steps, ...pulumiSteps(changes)] });
  expect(notChecked).toMatchObject(unchecked.map((name) => ({ what: expect.stringContaining(`"${name}"`) })));
  expect(exitCode).toBe(unchecked.length > 0 ? 1 : 0);
});

describe("a route that the same apply writes", () => {
  const added = (...backendRefs: unknown[]): Change => [
    undefined,
    { ...route(...(backendRefs as object[])), metadata: { name: "new", namespace } },
  ];
  const service = (selector: unknown): Change => [
    undefined,
    { kind: "Service", metadata: { name: "front", namespace }, spec: { selector } } as Manifest,
  ];
  const outside = (backend: object): Change => [
    undefined,
    { ...route(backend), metadata: { name: "new", namespace: "web" } } as Manifest,
  ];
  const hoursOf = (more: object): Program => ({
    llm: ["DeploymentSchedule", { ...HOURS.llm![1], ...more }],
  });
  const routing = { namespace, defaultTarget: "kyc-a", windows: [daily("day", 9, 17, "llm")] };

  async function unchecked(changes: Change[], program = HOURS, made?: Awaited<ReturnType<typeof world>>) {
    const { run, stack } = made ?? (await world());
    const { steps } = JSON.parse(await stack.plan(program));
    const { exitCode, notChecked } = await run(["review", "-"], { steps: [...steps, ...pulumiSteps(changes)] });
    const names = notChecked.map(({ what }) => /"(.*?)"/.exec(what)![1]);
    if (names.length > 0) expect(exitCode).not.toBe(0);
    return names;
  }

  test.for<[string, Change[], string[]]>([
    ["to a deployment that stops at night", [added(to("llm"))], ["new"]],
    ["to one that always runs", [added(to("kyc-a"))], []],
    ["with fields that are null", [added({ ...to("kyc-a"), namespace: null, group: null, kind: null })], []],
    ["through a new Service with a null selector", [added(to("front")), service(null)], []],
    ["with no weight there", [added(to("kyc-a"), to("llm", 0))], []],
    ["under a new name", [[OTHER, added(to("llm"))[1]]], ["new"]],
    ["through a new Service", [added(to("front")), service({ app: "llm" })], ["new"]],
    ["through a new Service of other pods", [added(to("front")), service({ app: "kyc-a" })], []],
    ["through a Service with a secret selector", [added(to("front")), service("[secret]")], ["new"]],
    ["through a Service that nothing shows", [added(to("front"))], ["new"]],
    ["to a backend that is not known yet", [added(UNKNOWN_VALUE)], ["new"]],
    ["from another namespace", [outside({ ...to("llm"), namespace })], ["new"]],
    ["within another namespace", [outside(to("llm"))], []],
  ])("%s", async ([, changes, expected]) => expect(await unchecked(changes)).toEqual(expected));

  test("passes if the outage is accepted, or nothing stops", async () => {
    for (const more of [{ acceptFindings: ["routes-to-zero"] }, { replicas: 1 }]) {
      expect(await unchecked([added(to("llm"), to("front"))], hoursOf(more))).toEqual([]);
    }
  });

  test("is left to its schedule only in the rule that has one", async () => {
    const program = (more: object): Program => ({ ...HOURS, routes: ["EndpointSchedule", { ...routing, ...more }] });
    expect(await unchecked([added(to("llm"))], program({ endpoint: "new" }))).toEqual([]);
    const twoRules = { ...ROUTE, spec: { rules: [...ROUTE.spec.rules, { backendRefs: [to("llm")] }] } };
    expect(await unchecked([[ROUTE, twoRules]], program({ endpoint: "score" }))).toEqual(["score"]);
  });

  test("meets the schedule of another stack", async () => {
    const made = await world();
    const stack = new InProcessStack(made.env);
    const own = hoursOf({ deployment: "kyc-b", replicas: 2 });
    expect(await unchecked([added(to("llm"))], own, { ...made, stack })).toEqual(["new"]);
    await made.stack.up(hoursOf({ acceptFindings: ["routes-to-zero"] }));
    expect(await unchecked([added(to("llm"))], own, { ...made, stack })).toEqual([]);
  });

  const waking = (name: string) => {
    const set = [{ name: "x-wake-target", value: `${namespace}.${name}` }];
    const filters = [{ type: "RequestHeaderModifier", requestHeaderModifier: { set } }];
    return { namespace: "keda", name: "keda-add-ons-http-interceptor-proxy", port: 8080, filters };
  };
  const fresh: Change[] = [[undefined, workload("fresh")], service({ app: "fresh" })];

  test.for<[string, string, Change[], string[]]>([
    ["through the interceptor", "kyc-b", [added(waking("kyc-b"))], []],
    ["directly", "kyc-b", [added(to("kyc-b"))], ["new"]],
    ["by a backend that is not known yet", "kyc-b", [added(UNKNOWN_VALUE)], ["new"]],
    ["and wakes another", "kyc-b", [added(waking("kyc-a"))], ["nothing-wakes"]],
    ["through the interceptor, while that is created too", "fresh", [...fresh, added(waking("fresh"))], []],
    ["directly, while that is created too", "fresh", [...fresh, added(to("front"))], ["new"]],
  ])("meets a deployment that sleeps %s", async ([, deployment, changes, expected]) => {
    const { run, steps } = await world();
    const [type, inputs] = [`${TYPE_PREFIX}OnDemandConfig`, { namespace, deployment, replicas: 1 }];
    const idle = { op: "create", urn: `urn:pulumi:dev::models::${type}::idle`, newState: { type, inputs } };
    const { findings, notChecked } = await run(["review", "-"], { steps: [...steps, idle, ...pulumiSteps(changes)] });
    const routes = notChecked.flatMap(({ what }) => /^endpoint "(.*?)"/.exec(what)?.[1] ?? []);
    expect([...findings.map(({ code }) => code), ...routes]).toEqual(expected);
  });
});

describe("a plan's own workloads and routes are checked, also where it has no schedule", () => {
  test.for<[string, Change[], string[]]>([
    ["a new image", [[A, A]], []],
    ["a lower count", [[A, workload("kyc-a", 1)]], ["below-minimum kyc new"]],
    ["a count that is no longer given", [[A, workload("kyc-a")]], ["below-minimum kyc new"]],
    ["a StatefulSet's count", [[SET, workload("kyc-set", 1, 1, "StatefulSet")]], ["below-minimum kyc new"]],
    ["more GPUs", [[A, workload("kyc-a", 2, 2)]], ["over-gpu-limit gpus new"]],
    ["a new workload", [[undefined, workload("other", 2)]], ["over-gpu-limit gpus new"]],
    ["a rename", [[B, workload("kyc-c", 2)]], []],
    [
      "a rename beside a delete",
      [
        [B, workload("kyc-c", 2)],
        [SET, undefined],
      ],
      ["below-minimum kyc new", "below-minimum kyc new"],
    ],
    ["an HPA within the rules", [[undefined, hpa(2, 3)]], []],
    ["an HPA's floor", [[hpa(2, 3), hpa(1, 3)]], ["below-minimum kyc new"]],
    ["an HPA's ceiling", [[hpa(2, 3), hpa(2, 4)]], ["over-gpu-limit gpus new"]],
    ["a ScaledObject", [[undefined, scaler("ScaledObject", { maxReplicaCount: 2 })]], ["below-minimum kyc new"]],
    [
      "a ScaledObject with hours of its own",
      [[undefined, scaler("ScaledObject", { triggers: [{ type: "cron" }] })]],
      ["policy-not-checked kyc new", "policy-not-checked gpus new"],
    ],
    [
      "a count that is left to a new HPA",
      [
        [B, workload("kyc-b")],
        [undefined, hpa(2, 3)],
      ],
      [],
    ],
    ["a deleted route", [[ROUTE, undefined]], ["below-minimum score new"]],
    ["a route to another backend", [[ROUTE, route(to("llm"))]], ["policy-not-checked score new"]],
    ["a route with no weight", [[ROUTE, route(to("kyc-a", 0))]], ["policy-not-checked score new"]],
    ["a route that keeps its backend", [[ROUTE, route(to("kyc-a", 5), to("llm", 0))]], []],
  ])("%s", async ([, changes, expected]) => {
    const { review, steps } = await world();
    const own = pulumiSteps(changes);
    const ofTerraform = [terraformPlan(changes), terraformPlan(changes, "kubectl_manifest")];
    for (const plan of [{ steps: [...steps, ...own] }, { steps: own }, ...ofTerraform]) {
      const report = await review(plan);
      expect([report.exitCode, ...broken(report)]).toEqual([expected.length > 0 ? 2 : 0, ...expected]);
    }
  });

  test("a patch changes only what it names", async () => {
    const { review } = await world();
    const patch = (spec: object) => ({ ...A, spec });
    const after = async (change: Change) => broken(await review({ steps: pulumiSteps([change], "Patch") }));
    expect(await after([undefined, patch({ template: { spec: { containers: [{ image: "v2" }] } } })])).toEqual([]);
    expect(await after([patch({}), undefined])).toEqual([]);
    expect(await after([undefined, patch({ replicas: 1 })])).toEqual(["below-minimum kyc new"]);
    expect(await after([undefined, patch({ template: A.spec.template })])).toEqual(["policy-not-checked gpus new"]);
  });

  test("an HPA that the server has decides the count until the plan deletes it", async () => {
    const { put, review } = await world();
    put("horizontalpodautoscalers", "scaler", hpa(2, 3));
    const lower: Change = [B, workload("kyc-b", 0)];
    expect(broken(await review(terraformPlan([lower])))).toEqual([]);
    expect(broken(await review(terraformPlan([[hpa(2, 3), undefined]])))).toEqual([]);
    expect(broken(await review(terraformPlan([lower, [hpa(2, 3), undefined]])))).toEqual(["below-minimum kyc new"]);
  });

  test("Terraform's blocks are read as manifests", async () => {
    const { review } = await world();
    const metadata = [{ name: "kyc-b", namespace, annotations: null }];
    const container = [{ resources: [{ limits: { "nvidia.com/gpu": "3" } }] }];
    const target = [{ kind: "Deployment", name: "kyc-b" }];
    for (const [type, spec, expected] of [
      ["deployment_v1", { replicas: "2", template: [{ spec: [{ container }] }] }, "over-gpu-limit gpus new"],
      [
        "horizontal_pod_autoscaler_v2",
        { min_replicas: 1, max_replicas: 2, scale_target_ref: target },
        "below-minimum kyc new",
      ],
    ] as const) {
      const change = { actions: ["create"], before: null, after: { metadata, spec: [spec] } };
      const resource = { type: `kubernetes_${type}`, name: "b", address: "b", mode: "managed", change };
      expect(broken(await review({ ...terraformPlan([]), resource_changes: [resource] }))).toEqual([expected]);
    }
  });

  test("with no server, no rule passes", async () => {
    const { review } = await world();
    const report = await review({ steps: pulumiSteps([[A, A]]) }, "--offline");
    expect(broken(report)).toEqual(RULES.map(({ name }) => `policy-not-checked ${name}`));
  });
});

test("every command checks the rules and the quota, and a pinned workload counts before it runs", async () => {
  const { put, get, run, steps, env } = await world();
  put("resourcequotas", "team", { spec: { hard: { "requests.nvidia.com/gpu": "9" } } });
  get("deployments", "kyc-b").spec.replicas = 1;
  get("scaledobjects", "llm").metadata.annotations["autoscaling.keda.sh/paused-replicas"] = "5";
  const flags = withRules(...RULES);
  const override = [
    "override",
    "-n",
    namespace,
    "--deployment",
    "kyc-a",
    "--replicas",
    "3",
    "--for",
    "1h",
    "--dry-run",
  ];
  for (const args of [["review", "-"], ["drift", "-"], ["status", "-n", namespace], override]) {
    const report = await run([...args, ...flags], { steps });
    expect(report.exitCode).toBe(2);
    expect(
      ofPolicy(report)
        .map(({ rule, quota }) => rule ?? quota)
        .sort(),
    ).toEqual(["gpus", "kyc", "team"]);
  }
  expect(broken(await run(["review", "-"], { steps }))).toEqual(["over-gpu-limit team"]);
  const twice = await mlsched(["status", "-n", namespace, ...flags, ...flags], { env });
  expect(twice).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("--policy was given twice") });
});
