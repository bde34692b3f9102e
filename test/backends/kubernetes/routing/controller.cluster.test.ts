// The controller's passes against the real API server, at times that the test chooses.

import { describe, expect, type TestContext, test } from "vitest";
import { Controller } from "../../../../provider/backends/kubernetes/controller/controller.js";
import {
  admin,
  createRoute,
  createWorkload,
  ref,
  setReady,
  untilEndpoints,
  untilNoEndpoints,
} from "../../../support/cluster/index.js";
import { apply } from "../../contract.js";
import { hour, KIND, newRun, newWorld, pathRule, routeIn, uncachedApi } from "./world.js";

async function given(context: TestContext, rules?: object[]) {
  const world = await newWorld(context, rules);
  const api = uncachedApi();
  let controller = new Controller(api, world.namespace, () => {});
  return {
    ...world,
    api,
    restart() {
      controller = new Controller(api, world.namespace, () => {});
    },
    /** Gives the rules' backends afterwards. The gateway writes a route's status, so a pass can meet a conflict. */
    async passAt(hours: number) {
      while (!(await controller.pass(hour(hours))));
      return (await world.route.backends()).join(" ");
    },
  };
}

describe.concurrent("the endpoint controller", () => {
  test("follows the first open window, then the default, and records each move once", async (context) => {
    const { namespace, route, schedule, passAt } = await given(context);
    await createWorkload(namespace, "big");
    await schedule([
      ["big", 4, 6],
      ["gpu", 2, 8],
    ]);
    const seen: string[] = [];
    for (const at of [1, 2, 3, 4, 5]) seen.push(await passAt(at));
    expect(await route.status()).toMatchObject({ target: "big", activeWindow: "to-big" });
    for (const at of [6, 8, 9]) seen.push(await passAt(at));

    expect(seen).toEqual(["cpu", "gpu", "gpu", "big", "big", "gpu", "cpu", "cpu"]);
    expect(await route.events()).toEqual([
      'Normal Moved: Traffic goes to "gpu", in window "to-gpu".',
      'Normal Moved: Traffic goes to "big", in window "to-big".',
      'Normal Moved: Traffic goes to "gpu", in window "to-gpu".',
      'Normal Moved: Traffic goes to "cpu", as no window is open.',
    ]);
  });

  test("keeps the target of a closed window while the next target is unhealthy, even after a restart", async (context) => {
    const { namespace, route, schedule, passAt, restart } = await given(context);
    await createWorkload(namespace, "big", { ready: false });
    await schedule([
      ["gpu", 2, 4],
      ["big", 4, 8],
      ["cpu", 4, 8],
    ]);
    expect([await passAt(3), await passAt(5), await passAt(5), await passAt(6)]).toEqual(["gpu", "gpu", "gpu", "gpu"]);
    expect(await route.status()).toMatchObject({ target: "gpu", activeWindow: "to-big", waitingFor: "big" });
    expect((await route.events()).slice(1)).toEqual([
      'Warning Waiting: Window "to-big" is open, and traffic stays where it is until "big" is healthy.',
    ]);

    restart();
    expect(await passAt(6)).toBe("gpu");
    await setReady(namespace, "big", true);
    expect(await passAt(6)).toBe("big");
    expect(await route.status()).not.toHaveProperty("waitingFor");
  });

  test("waits for a ready Deployment until its Service has an endpoint, as a write does", async (context) => {
    const { namespace, route, schedule, passAt } = await given(context);
    const select = (more: string | null) =>
      admin.patch(ref("Service", namespace, "gpu"), { spec: { selector: { more } } });
    await select("label");
    await untilNoEndpoints(namespace, "gpu");
    await schedule([["gpu", -1, 4]], { services: { gpu: { name: "gpu" } } });
    expect(await route.backends()).toEqual(["cpu"]);
    expect([await passAt(3), (await route.status()).waitingFor]).toEqual(["cpu", "gpu"]);
    await select(null);
    await untilEndpoints(namespace, "gpu");
    expect(await passAt(3)).toBe("gpu");
  });

  test("stays on a target that has lost its pods until another target has one", async (context) => {
    const { namespace, schedule, passAt } = await given(context);
    await schedule([["gpu", 2, 4]]);
    expect(await passAt(2)).toBe("gpu");
    await Promise.all([setReady(namespace, "gpu", false), setReady(namespace, "cpu", false)]);
    expect([await passAt(3), await passAt(4)]).toEqual(["gpu", "gpu"]);
    await setReady(namespace, "cpu", true);
    expect(await passAt(4)).toBe("cpu");
  });

  test.for(["Deployment", "Service"] as const)(
    "does not move onto a target whose %s is gone",
    async (kind, context) => {
      const { namespace, schedule, passAt } = await given(context);
      await schedule([["gpu", 2, 4]]);
      expect(await passAt(1.999)).toBe("cpu");
      await admin.delete(ref(kind, namespace, "gpu"));
      expect([await passAt(2), await passAt(3)]).toEqual(["cpu", "cpu"]);
    },
  );

  test("does not move onto a target that KEDA has paused, though its pods are ready", async (context) => {
    const { namespace, schedule, passAt } = await given(context);
    await schedule([["gpu", 2, 4]]);
    const object = ref("ScaledObject", namespace, "theirs");
    const metadata = { start: "0 1 * * *", end: "0 2 * * *", timezone: "UTC", desiredReplicas: "1" };
    await admin.apply({
      ...object,
      metadata: { ...object.metadata, annotations: { "autoscaling.keda.sh/paused": "true" } },
      spec: { scaleTargetRef: { name: "gpu" }, minReplicaCount: 1, triggers: [{ type: "cron", metadata }] },
    });
    expect(await passAt(3)).toBe("cpu");
    await admin.patch(object, { metadata: { annotations: null } });
    expect(await passAt(3)).toBe("gpu");
  });

  test("detaches between windows when there is no default", async (context) => {
    const { route, schedule, passAt } = await given(context);
    await schedule([["gpu", 2, 4]], { defaultTarget: undefined });
    expect([await passAt(1), await passAt(3), await passAt(5)]).toEqual(["", "gpu", ""]);
    expect((await route.events()).at(-1)).toMatch(/^Normal Detached/);
  });

  test("leaves a deleted default for a running target, and returns when it is made again", async (context) => {
    const { namespace, schedule, passAt } = await given(context);
    await schedule([["gpu", 2, 4]]);
    await admin.delete(ref("Deployment", namespace, "cpu"));
    expect([await passAt(1), await passAt(1)]).toEqual(["gpu", "gpu"]);
    await createWorkload(namespace, "cpu");
    expect([await passAt(1), await passAt(1.1)]).toEqual(["gpu", "cpu"]);
  });

  test("moves nothing for a disabled schedule", async (context) => {
    const { schedule, passAt } = await given(context);
    await schedule([["gpu", 2, 4]], { enabled: false });
    expect(await passAt(3)).toBe("cpu");
  });

  test("its own moves are not drift, and a hand edit is drift until the controller undoes it", async (context) => {
    const { route, schedule, passAt, read } = await given(context);
    await schedule([["gpu", 2, 4]]);
    expect(await passAt(3)).toBe("gpu");
    expect((await read()).handEdits).toEqual([]);

    await route.patch([{ op: "replace", path: "/spec/rules/0/backendRefs/0/name", value: "cpu" }]);
    expect((await read()).handEdits).toEqual(["the rule's backendRefs were edited"]);
    expect(await passAt(3)).toBe("gpu");
    expect((await read()).handEdits).toEqual([]);
    expect((await route.events()).at(-1)).toMatch(/^Warning Restored/);
  });

  test("follows a rule whose position changes, and changes no rule after that rule is deleted", async (context) => {
    const { route, schedule, passAt } = await given(context, [pathRule("/a", "theirs"), pathRule("/b", "cpu")]);
    await schedule([["gpu", 2, 4]], { rule: "1" });
    await route.patch([{ op: "add", path: "/spec/rules/0", value: pathRule("/new", "new") }]);
    expect(await passAt(3)).toBe("new theirs gpu");

    await route.patch([{ op: "remove", path: "/spec/rules/2" }]);
    expect([await passAt(5), await passAt(6)]).toEqual(["new theirs", "new theirs"]);
    expect((await route.events()).slice(1)).toEqual([expect.stringMatching(/^Warning Failed: .*\[unknown-rule\]$/)]);
  });

  test.for([
    ["newer-format", () => '{"version":4}'],
    ["bad-annotation", (text: string) => text.slice(0, -1)],
    ["unknown-zone", (text: string) => text.replace("UTC", "Mars/Olympus")],
  ] as const)("reports %s on one route, and still moves the others", async ([code, edit], context) => {
    const { namespace, route, config, schedule, passAt } = await given(context);
    await createRoute(namespace, "second", "cpu");
    await apply(newRun(), KIND, `namespaces/${namespace}/httproutes/second`, config([["gpu", 2, 4]]));
    await schedule([["gpu", 2, 4]]);
    const key = "mlsched/endpoint-schedule";
    await route.patch({ metadata: { annotations: { [key]: edit((await route.get()).metadata.annotations[key]) } } });

    expect(await passAt(3)).toBe("cpu");
    expect(await routeIn(namespace, "second").backends()).toEqual(["gpu"]);
    expect(await route.events()).toEqual([expect.stringMatching(`^Warning Failed: .*\\[${code}\\]$`)]);
  });

  test("does not bring back a schedule that is deleted in the middle of a pass", async (context) => {
    const { api, route, schedule, remove, passAt } = await given(context);
    await schedule([["gpu", 2, 4]]);
    const replace = api.replace.bind(api);
    api.replace = (...args) => remove().then(() => replace(...args));

    expect(await passAt(3)).toBe("cpu");
    expect(await route.marks()).toEqual([]);
  });
});
