// Where the traffic goes when the cluster departs from the schedule.
import { describe, expect, test } from "vitest";
import { checkSchedule } from "../../../../provider/backends/kubernetes/routing/checks.js";
import { scheduleOf, statusOf } from "../../../../provider/backends/kubernetes/routing/format.js";
import { heldTarget } from "../../../../provider/backends/kubernetes/routing/holds.js";
import type { HttpRoute, Rule } from "../../../../provider/backends/kubernetes/routing/http-route.js";
import { liveOf } from "../../../../provider/backends/kubernetes/routing/live.js";
import { withOverride, withoutOverride } from "../../../../provider/backends/kubernetes/routing/override.js";
import { unschedule } from "../../../../provider/backends/kubernetes/routing/reconcile.js";
import { minuteOf } from "../../../../provider/core/time.js";
import type { RoutingConfig } from "../../../../provider/model/config.js";
import { backendsOf, config, day, night, noon, objectsWith, passed, routeWith, rule, scheduled } from "./objects.js";

type Situation = Parameters<typeof objectsWith>[0];
const INTERCEPTOR = "keda-add-ons-http-interceptor-proxy";
const gpuByDefault = { defaultTarget: "gpu", windows: [{ ...day, target: "cpu" }] };

/** A scheduled route, and a clock that the test moves. */
function story(more: Partial<RoutingConfig> = {}, start = noon, first: Situation = {}) {
  const objectsIn = (situation: Situation) => objectsWith({ controller: 3, ...situation });
  let [now, objects] = [start, objectsIn(first)];
  const desired = { ...config, acceptsZero: false, ...more };
  const it = {
    route: scheduled(routeWith(rule("/", "cpu")), desired, objects, now),
    /** The backends after a pass, at a time or so many seconds later. A second pass must have nothing to write. */
    pass(when: number | Date, situation: Situation = {}, edit = (given: typeof objects) => given) {
      now = typeof when === "number" ? new Date(now.getTime() + when * 1000) : when;
      objects = edit(objectsIn(situation));
      it.route = passed(it.route, objects, now);
      expect(passed(it.route, objects, now)).toBe(it.route);
      return backendsOf(it.route);
    },
    edit(...rules: Rule[]) {
      it.route = { ...it.route, spec: { rules } };
    },
    apply(change: Partial<RoutingConfig>) {
      it.route = scheduled(it.route, { ...desired, ...change }, objects, now);
      return backendsOf(it.route);
    },
    override(target?: string) {
      const override = { from: minuteOf(now), to: minuteOf(now) + 60, reason: "INC-412", target };
      it.route = target
        ? withOverride(it.route, override, undefined, objects, now)
        : withoutOverride(it.route, objects, now);
      return backendsOf(it.route);
    },
    remove() {
      it.route = unschedule(it.route, scheduleOf(it.route)!, objects, now);
      return backendsOf(it.route);
    },
    live: () => liveOf(it.route, objects, now),
    held: () => heldTarget(it.route, now),
  };
  return it;
}

describe("a target with no ready pod", () => {
  test.each([{ unhealthy: ["gpu"] }, { stopped: ["gpu"] }])("gets no traffic as the default target (%j)", (down) => {
    const { pass, live, held } = story(gpuByDefault);
    expect([pass(night, down), held(), live().trouble?.code]).toEqual(["cpu", "cpu", "target-waiting"]);
    expect([pass(10), held(), live().trouble]).toEqual(["gpu", "gpu", undefined]);
  });

  test("gets the traffic at an accepted zero, once KEDA has had a minute to start it", () => {
    const { pass, held } = story({ ...gpuByDefault, acceptsZero: true });
    expect(pass(new Date("2026-03-02T17:00Z"), { stopped: ["gpu"] })).toBe("cpu");
    expect([pass(60, { stopped: ["gpu"] }), held()]).toEqual(["gpu", undefined]);
  });

  test("gets none while its pods are Pending, although its zero is accepted", () => {
    expect(story({ ...gpuByDefault, acceptsZero: true }).pass(night, { unhealthy: ["gpu"] })).toBe("cpu");
  });
});

describe("a ready pod that is not yet behind its Service", () => {
  const reaching =
    (...apps: string[]) =>
    (objects) => ({
      ...objects,
      endpointSlices: objects.services.map(({ metadata }) => ({
        metadata: { ...metadata, labels: { "kubernetes.io/service-name": metadata.name } },
        endpoints: [{ conditions: { ready: apps.includes(metadata.name) } }],
      })),
    });

  test("gets no traffic, as a window's target or as the default", () => {
    const { pass } = story({}, night);
    const nextNight = new Date("2026-03-03T22:00Z");
    expect(pass(new Date("2026-03-03T12:00Z"), {}, reaching("cpu"))).toBe("cpu");
    expect(pass(1, {}, reaching("cpu", "gpu"))).toBe("gpu");
    expect(pass(nextNight, {}, reaching("gpu"))).toBe("gpu");
    expect(pass(1, {}, reaching("cpu", "gpu"))).toBe("cpu");
  });

  test("gets no traffic back when an override ends on a route with no schedule", () => {
    const objects = objectsWith({ controller: 3 });
    const override = { from: minuteOf(noon), to: minuteOf(noon) + 60, reason: "INC-412", target: "gpu" };
    const overridden = withOverride(routeWith(rule("/", "cpu")), override, undefined, objects, noon);
    const waiting = passed(overridden, reaching("gpu")(objects), night);
    expect(backendsOf(waiting)).toBe("gpu");
    expect(backendsOf(passed(waiting, reaching("cpu", "gpu")(objects), night))).toBe("cpu");
  });

  test.each([{ selector: undefined }, { type: "ExternalName" }])(
    "counts if Kubernetes does not keep that Service's endpoints (%j)",
    (spec) => {
      const { pass } = story({}, night);
      const edit = (objects) => ({
        ...reaching("cpu")(objects),
        services: objects.services.map((each) =>
          each.metadata.name === "gpu" ? { ...each, spec: { ...each.spec, ...spec } } : each,
        ),
      });
      expect(pass(new Date("2026-03-03T12:00Z"), {}, edit)).toBe("gpu");
    },
  );
});

test("a target that KEDA is about to stop gets the traffic only by an override, or when nothing else runs", () => {
  const withActive = (status: string) => (objects) => {
    const metadata = {
      namespace: "fraud",
      name: "gpu",
      labels: { "mlsched/managed": "true" },
      annotations: { "mlsched/at-zero": "hold" },
    };
    const spec = { scaleTargetRef: { name: "gpu" }, minReplicaCount: 0, triggers: [] };
    return { ...objects, scaledObjects: [{ metadata, spec, status: { conditions: [{ type: "Active", status }] } }] };
  };
  const waiting = () => {
    const it = story({}, new Date("2026-03-02T08:00Z"));
    expect(it.pass(noon, {}, withActive("False"))).toBe("cpu");
    return it;
  };
  expect(waiting().pass(1, {}, withActive("True"))).toBe("gpu");
  expect(waiting().pass(1, { unhealthy: ["cpu"] }, withActive("False"))).toBe("gpu");
  expect(waiting().override("gpu")).toBe("gpu");
});

describe("a target that loses its pods", () => {
  const lost = { unhealthy: ["gpu"] };

  test("loses the traffic to the default target, and gets it back after 30 seconds of health", () => {
    const { pass, live } = story();
    expect(pass(10, lost)).toBe("cpu");
    expect(live()).toMatchObject({ handEdits: [], trouble: { code: "fell-back" } });
    expect([pass(10), pass(29), pass(1)]).toEqual(["cpu", "cpu", "gpu"]);
    expect(live().trouble).toBeUndefined();
  });

  test("loses it to a window's target if it is the default target itself", () => {
    expect(story(gpuByDefault, night).pass(10, lost)).toBe("cpu");
  });

  test("loses it to the previous target if the default is not running, and keeps it if nothing is", () => {
    const windows = [day, { ...day, name: "early", startCron: "0 6 * * *", target: "spare" }];
    const { pass } = story({ windows }, new Date("2026-03-02T07:00Z"));
    expect([pass(noon), pass(10, { unhealthy: ["gpu", "cpu", "spare"] })]).toEqual(["gpu", "gpu"]);
    expect(pass(10, { unhealthy: ["gpu", "cpu"] })).toBe("spare");
  });

  test("gets it back at once if the fallback fails too", () => {
    const { pass } = story();
    expect([pass(10, lost), pass(1, { unhealthy: ["cpu"] })]).toEqual(["cpu", "gpu"]);
  });

  test("that crashes every minute gets the traffic back only once in an hour", () => {
    const { pass } = story();
    const seen = Array.from({ length: 360 }, (_, step) => pass(10, step % 6 === 0 ? lost : {}));
    expect(seen.filter((each, step) => each !== seen[step - 1])).toEqual(["cpu", "gpu", "cpu"]);
  });
});

describe("an on-demand target", () => {
  const onDemand = ["gpu"];
  const [asleep, waking] = [
    { onDemand, stopped: ["gpu"] },
    { onDemand, unhealthy: ["gpu"] },
  ];

  test("keeps the traffic while it wakes, and is never a reason for a write once it runs", () => {
    const { pass, route } = story({}, noon, asleep);
    expect([backendsOf(route), pass(10, waking), pass(110, waking), pass(5, { onDemand })]).toEqual(
      Array(4).fill(INTERCEPTOR),
    );
  });

  test("that cannot wake loses the traffic until its next window, also when it sleeps again", () => {
    const { pass, live } = story({}, noon, asleep);
    expect([pass(10, waking), pass(120, waking), pass(3600, asleep)]).toEqual([INTERCEPTOR, "cpu", "cpu"]);
    expect(live().trouble?.problem).toContain('"gpu" did not wake in time');
    expect([pass(night, asleep), pass(new Date("2026-03-03T12:00Z"), asleep)]).toEqual(["cpu", INTERCEPTOR]);
  });

  test("that loses its pods while awake loses the traffic at once, and gets it back although it has slept since", () => {
    const { pass } = story({}, noon, { onDemand });
    expect([pass(10, waking), pass(10, { onDemand }), pass(30, asleep)]).toEqual(["cpu", "cpu", INTERCEPTOR]);
  });
});

describe("during an override", () => {
  test("the traffic never falls back to a target that the override moved it away from", () => {
    const { pass, override } = story({}, night);
    expect([override("gpu"), override("spare"), pass(10, { unhealthy: ["spare"] })]).toEqual(["gpu", "spare", "spare"]);
    expect(override()).toBe("cpu");
  });

  test("it falls back to the default target if that is another one, again and again", () => {
    const { pass, override } = story();
    const lost = { unhealthy: ["spare"] };
    expect([override("spare"), pass(10, lost), pass(10), pass(30), pass(10, lost)]).toEqual([
      "spare",
      "cpu",
      "cpu",
      "spare",
      "cpu",
    ]);
  });
});

test("a replica whose clock is behind does not undo a move", () => {
  const { pass } = story();
  expect([pass(new Date("2026-03-02T17:00Z")), pass(-5)]).toEqual(["cpu", "cpu"]);
});

describe("a release", () => {
  const withPorts =
    (...ports: object[]) =>
    (objects) => ({
      ...objects,
      services: objects.services.map((each) =>
        each.metadata.name === "gpu" ? { ...each, spec: { ...each.spec, ports } } : each,
      ),
    });
  const portOf = ({ spec }: HttpRoute) => spec.rules![0]!.backendRefs![0]!.port;

  test("that changes a Service's only port is followed, and is no drift", () => {
    const it = story();
    expect([it.pass(10, {}, withPorts({ port: 8000 })), portOf(it.route)]).toEqual(["gpu", 8000]);
    expect(it.live()).toMatchObject({ handEdits: [], trouble: undefined });
  });

  test("that changes one of several ports is followed to the port that the route names", () => {
    const it = story();
    const ports = withPorts({ port: 9090 }, { port: 8000 });
    it.edit({ ...rule("/"), backendRefs: [{ ...rule("/", "gpu").backendRefs![0]!, port: 8000 }] });
    expect([it.pass(10, {}, ports), it.pass(night, {}, ports), it.pass(noon, {}, ports)]).toEqual([
      "gpu",
      "cpu",
      "gpu",
    ]);
    expect(portOf(it.route)).toBe(8000);
  });

  const [both, renamed] = [{ apps: ["cpu", "v2", "gpu"] }, { apps: ["v2", "gpu"] }];

  test("that renames the default target keeps its backend, and the status says why", () => {
    const { pass, edit, live, remove } = story({}, night);
    edit(rule("/", "v2"));
    expect([pass(1, both), pass(5, renamed), pass(600, renamed)]).toEqual(["v2", "v2", "v2"]);
    expect(live().trouble).toMatchObject({ code: "target-gone", problem: expect.stringContaining('"cpu"') });
    expect([pass(new Date("2026-03-03T12:00Z"), renamed), remove()]).toEqual(["gpu", "v2"]);
  });

  test("that renames it during a window gets its backend when the window closes", () => {
    const { pass, edit } = story();
    edit(rule("/", "v2"));
    expect([pass(1, renamed), pass(night, renamed)]).toEqual(["gpu", "v2"]);
  });

  test("that keeps the default target loses its own backend after 15 seconds, or at once if that cannot serve", () => {
    const { pass, edit } = story({}, night);
    edit(rule("/", "v2"));
    expect([pass(1, both), pass(15, both)]).toEqual(["v2", "cpu"]);
    edit(rule("/", "missing"));
    expect(pass(1, both)).toBe("cpu");
  });

  test("that resets the rule to a stopped target does not end the wait for that target", () => {
    const { pass, edit } = story(gpuByDefault);
    pass(night, { stopped: ["gpu"] });
    edit(rule("/", "gpu"));
    expect(pass(1, { stopped: ["gpu"] })).toBe("cpu");
  });
});

describe("a disabled schedule", () => {
  const canary = rule("/", "cpu", "spare");

  test("moves to the default target once, and then leaves the rule to its owner", () => {
    const { pass, edit, apply, live, held, remove, override } = story();
    expect([apply({ enabled: false }), held()]).toEqual(["cpu", undefined]);
    edit(canary);
    expect([pass(10), apply({ enabled: false, windows: [] })]).toEqual(["cpu,spare", "cpu,spare"]);
    expect(live()).toMatchObject({ handEdits: [], trouble: undefined });
    expect([override("gpu"), override(), pass(10), remove()]).toEqual(["gpu", "cpu,spare", "cpu,spare", "cpu,spare"]);
  });

  test("waits with that move until the default target is ready", () => {
    const { pass, apply, held } = story(gpuByDefault, noon, { stopped: ["gpu"] });
    expect([apply({ enabled: false }), held(), pass(10), held()]).toEqual(["cpu", "cpu", "gpu", undefined]);
  });

  test("warns of a split when it is enabled again", () => {
    const it = story({ enabled: false });
    it.edit(canary);
    expect(checkSchedule(it.route, config, objectsWith(), noon).diagnostics).toMatchObject([
      { code: "split-replaced" },
    ]);
  });
});

describe("a delete", () => {
  test("leaves the traffic on a running target until the default target is ready", () => {
    const it = story(gpuByDefault, noon, { stopped: ["gpu"] });
    expect([it.remove(), it.pass(10, { unhealthy: ["gpu"] }), it.held()]).toEqual(["cpu", "cpu", "cpu"]);
    expect(it.live()).toMatchObject({ exists: false, trouble: { code: "target-waiting" } });
    const done = passed(it.route, objectsWith(), night);
    expect([backendsOf(done), statusOf(done), scheduleOf(done)]).toEqual(["gpu", undefined, undefined]);
  });

  test("goes to the default target at once if nothing is running", () => {
    const it = story(gpuByDefault);
    it.pass(10, { stopped: ["gpu", "cpu"] });
    expect([it.remove(), scheduleOf(it.route)]).toEqual(["gpu", undefined]);
  });
});

test.each([
  ["foreign-backend", { group: "inference.networking.k8s.io", kind: "InferencePool", name: "pool" }, undefined],
  ["foreign-backend", { name: "cpu", namespace: "other", port: 80 }, undefined],
  ["owned-endpoint", { name: "cpu", port: 80 }, [{ kind: "InferenceService", name: "llm", controller: true }]],
])("a schedule is refused with %s (%#)", (code, backend, ownerReferences) => {
  const { metadata, spec } = routeWith({ backendRefs: [backend] });
  const route = { metadata: { ...metadata, ownerReferences }, spec };
  expect(checkSchedule(route, config, objectsWith(), noon)).toEqual({
    diagnostics: [expect.objectContaining({ severity: "error", code, path: ["endpoint"] })],
  });
});

test("an override on a route with no schedule holds its target", () => {
  const override = { from: minuteOf(noon), to: minuteOf(noon) + 60, reason: "INC-412", target: "gpu" };
  const route = withOverride(routeWith(rule("/", "cpu")), override, undefined, objectsWith(), noon);
  expect(heldTarget(route, noon)).toBe("gpu");
});

test("an override can use a scheduled target whose Service has gained a port", () => {
  const { pass, override } = story();
  const withMetrics = (service) => ({ ...service, spec: { ...service.spec, ports: [{ port: 80 }, { port: 9090 }] } });
  pass(1, {}, (objects) => ({ ...objects, services: objects.services.map(withMetrics) }));
  expect(override("cpu")).toBe("cpu");
});

describe("a Service as the endpoint", () => {
  /** The pods of each Deployment declare one port. */
  function pods(situation: Situation, portOf = (_: string) => "http") {
    const objects = objectsWith(situation);
    for (const { metadata, spec } of objects.deployments) {
      Object.assign(spec.template.spec, {
        containers: [{ ports: [{ name: portOf(metadata.name), containerPort: 80 }] }],
      });
    }
    return { ...objects, services: [...objects.services, service] };
  }
  const http = { port: 80, targetPort: "http" };
  const service = { kind: "Service", metadata: { namespace: "fraud", name: "score" }, spec: { ports: [http] } };
  const onGpu = () => scheduled(service, { ...config, acceptsZero: false }, pods({}), noon);

  test("keeps its pods when their Deployment renames the port and the default target is stopped", () => {
    const renamed = (name: string) => (name === "gpu" ? "web" : "http");
    expect(passed(onGpu(), pods({ stopped: ["cpu"] }, renamed), noon).spec.selector).toEqual({ app: "gpu" });
    expect(passed(onGpu(), pods({}, renamed), noon).spec.selector).toEqual({ app: "cpu" });
  });

  test("falls back and can be overridden although it has a port that no target serves", () => {
    const { spec, ...rest } = onGpu();
    const wider = { ...rest, spec: { ...spec, ports: [http, { port: 9090, targetPort: "metrics" }] } };
    expect(passed(wider, pods({}), noon).spec.selector).toEqual({ app: "gpu" });
    expect(passed(wider, pods({ unhealthy: ["gpu"] }), noon).spec.selector).toEqual({ app: "cpu" });
    const override = { from: minuteOf(noon), to: minuteOf(noon) + 60, reason: "INC-412", target: "cpu" };
    expect(withOverride(wider, override, undefined, pods({}), noon).spec.selector).toEqual({ app: "cpu" });
  });
});
