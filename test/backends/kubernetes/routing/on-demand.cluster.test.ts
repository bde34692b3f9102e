// Routes whose targets are on demand. No controller runs in these namespaces.
import { describe, expect, test } from "vitest";
import {
  admin,
  allowInterceptor,
  eventually,
  ref,
  replicasOf,
  request,
  setReady,
} from "../../../support/cluster/index.js";
import { apply, failure } from "../../contract.js";
import { backendWith } from "../connect.js";
import { openWindow, reaches, scaledObject } from "../scaling/world.js";
import { hour, INTERCEPTOR, KIND, keepRequesting, newRun, newWorld, pathRule, type World } from "./world.js";

const LATER: [string, number, number][] = [["gpu", 5, 6]];
const ON_DEMAND = { enabled: true, replicas: 1, idleSeconds: 3600 };

const turnOn = ({ target }: World, run = newRun(), enabled = true) =>
  apply(run, "OnDemandConfig", target("cpu"), { ...ON_DEMAND, enabled });

async function removeOnDemand({ target }: World, run = newRun()) {
  await run.remove("OnDemandConfig", (await run.read("OnDemandConfig", target("cpu")))!);
}

/** The pod sees the wake header only when the request came by the interceptor. */
function answers({ hostname, namespace }: World, way: "direct" | "by the interceptor") {
  return eventually(async () => {
    const { status, deployment, headers } = await request(hostname);
    const header = way === "direct" ? undefined : `${namespace}.cpu`;
    expect([status, deployment, headers?.["x-wake-target"]]).toEqual([200, "cpu", header]);
  });
}

describe.concurrent("a scheduled route with an on-demand target", () => {
  test("goes through the interceptor exactly while on-demand is on, with no drift and no failed request", async (context) => {
    const world = await newWorld(context);
    await allowInterceptor(world.namespace);
    await world.schedule(LATER);
    await answers(world, "direct");
    const traffic = keepRequesting(context, world.hostname);

    await turnOn(world);
    expect(await world.route.backends()).toEqual([INTERCEPTOR]);
    expect(await world.read()).toMatchObject({ handEdits: [], parent: { effectiveTarget: world.target("cpu") } });
    await answers(world, "by the interceptor");

    await turnOn(world, newRun(), false);
    expect(await world.route.backends()).toEqual(["cpu"]);
    await answers(world, "direct");
    await turnOn(world);
    await answers(world, "by the interceptor");
    await removeOnDemand(world);
    expect((await world.read()).handEdits).toEqual([]);
    await answers(world, "direct");
    expect(await traffic.stop()).toEqual(["200 cpu"]);
  });

  test.for(["disabled", "deleted"])(
    "that sleeps is started before on-demand is %s, so no request fails",
    async (way, context) => {
      const world = await newWorld(context);
      const { namespace, target, route } = world;
      await allowInterceptor(namespace);
      await apply(newRun(), "OnDemandConfig", target("cpu"), { ...ON_DEMAND, idleSeconds: 5 });
      await world.schedule(LATER);
      await reaches(namespace, "cpu", 0);
      await setReady(namespace, "cpu", false);

      const turningOff = way === "disabled" ? turnOn(world, newRun(), false) : removeOnDemand(world);
      await eventually(async () => expect((await replicasOf(namespace, "cpu")).desired).toBe(1));
      expect(await route.backends()).toEqual([INTERCEPTOR]);
      const traffic = keepRequesting(context, world.hostname);
      await setReady(namespace, "cpu", true);
      await turningOff;
      await answers(world, "direct");
      expect(await traffic.stop()).toEqual(["200 cpu"]);
      expect((await newRun().read("OnDemandConfig", target("cpu")))!.handEdits ?? []).toEqual([]);
    },
  );

  test("is also started first while its schedule says 0, which the same run may delete next", async (context) => {
    const world = await newWorld(context);
    const { namespace, target, route } = world;
    await allowInterceptor(namespace);
    await turnOn(world);
    await apply(newRun(), "DeploymentSchedule", target("cpu"), {
      enabled: true,
      replicas: 1,
      windows: [openWindow(0)],
    });
    await world.schedule(LATER);
    await setReady(namespace, "cpu", false);
    const removing = removeOnDemand(world);
    const annotations = async () => (await scaledObject(namespace, "cpu")).metadata.annotations;
    await eventually(async () => expect((await annotations())["mlsched/held"]).toMatch(/^\d{4}-/));
    expect(await route.backends()).toEqual([INTERCEPTOR]);
    await setReady(namespace, "cpu", true);
    await removing;
    expect(await route.backends()).toEqual(["cpu"]);
  });

  test("loses the hold of a run that died when on-demand ends at the next try", async (context) => {
    const world = await newWorld(context);
    await allowInterceptor(world.namespace);
    await turnOn(world);
    await world.schedule(LATER);
    await world.remove();
    const object = ref("ScaledObject", world.namespace, "cpu");
    const annotations = { "mlsched/held": hour(1).toISOString(), "autoscaling.keda.sh/force-activation": "true" };
    await admin.patch(object, { metadata: { annotations } });
    await turnOn(world, newRun(), false);
    const left = Object.keys((await admin.get(object)).metadata!.annotations!);
    expect(left.filter((key) => key in annotations)).toEqual([]);
  });

  test("whose pods never get ready delays the end of on-demand only by the cold start timeout", async (context) => {
    const world = await newWorld(context);
    await allowInterceptor(world.namespace);
    await apply(newRun(), "OnDemandConfig", world.target("cpu"), { ...ON_DEMAND, coldStartSeconds: 3 });
    await world.schedule(LATER);
    await setReady(world.namespace, "cpu", false);
    await removeOnDemand(world);
    expect(await world.route.backends()).toEqual(["cpu"]);
  });

  test("a deleted schedule leaves its default reachable, and direct again when on-demand is deleted", async (context) => {
    const world = await newWorld(context);
    await allowInterceptor(world.namespace);
    await turnOn(world);
    await world.schedule([["gpu", -1, 3]]);
    await world.remove();
    await answers(world, "by the interceptor");

    await removeOnDemand(world);
    expect(await world.route.backends()).toEqual(["cpu"]);
    expect(await world.route.marks()).toEqual([]);
  });

  test.for(["one run", "two runs"])("deleting both at once, in %s, leaves the route direct", async (runs, context) => {
    const world = await newWorld(context);
    await allowInterceptor(world.namespace);
    await turnOn(world);
    const live = await world.schedule([["gpu", -1, 3]]);
    const run = newRun();
    await Promise.all([removeOnDemand(world, run), (runs === "one run" ? run : newRun()).remove(KIND, live)]);
    expect(await world.route.backends()).toEqual(["cpu"]);
    expect(await world.route.marks()).toEqual([]);
  });

  test("a changed kedaNamespace setting shows as a hand edit", async (context) => {
    const world = await newWorld(context);
    await turnOn(world);
    const run = backendWith({ kubeconfig: process.env.KUBECONFIG, kedaNamespace: "other" });
    expect((await run.read("OnDemandConfig", world.target("cpu")))!.handEdits).toEqual([
      'it wakes through the add-on in "keda", not "other"',
    ]);
  });

  test("with no ReferenceGrant, the second resource is refused, and the error shows the grant to create", async (context) => {
    const world = await newWorld(context);
    await world.schedule(LATER);
    await expect(turnOn(world)).rejects.toMatchObject(failure("no-reference-grant"));
    expect(await admin.list(ref("ScaledObject", world.namespace))).toEqual([]);

    await world.remove();
    await turnOn(world);
    const { message } = await world.schedule(LATER).catch((error) => error);
    expect(await world.route.marks()).toEqual([]);

    const spec = JSON.parse(/in namespace "keda" with the spec (.*)\. \[no-reference-grant\]$/.exec(message)![1]!);
    await admin.apply({ ...ref("ReferenceGrant", "keda", world.namespace), spec });
    await world.schedule(LATER);
    await answers(world, "by the interceptor");
  });

  test("with no ReferenceGrant, one of the two is refused when a run creates both at once", async (context) => {
    const world = await newWorld(context);
    const run = newRun();
    const results = await Promise.allSettled([turnOn(world, run), apply(run, KIND, world.id, world.config(LATER))]);
    const refused = results.filter(({ status }) => status === "rejected");
    expect(refused).toMatchObject([{ reason: failure("no-reference-grant") }]);
    expect(await world.route.backends()).toEqual(["cpu"]);
  });

  test("on-demand cannot be deleted while someone else's rule uses the interceptor", async (context) => {
    const world = await newWorld(context, [pathRule("/a", "cpu")]);
    await allowInterceptor(world.namespace);
    await world.schedule(LATER, { rule: "0" });
    const { backendRef, header } = (await turnOn(world)).interceptor!;
    const filters = [{ type: "RequestHeaderModifier", requestHeaderModifier: { set: [header] } }];
    const theirs = pathRule("/b", "", { filters, backendRefs: [backendRef] });
    await world.route.patch([{ op: "add", path: "/spec/rules/-", value: theirs }]);

    await expect(removeOnDemand(world)).rejects.toThrow(/HTTPRoute "score".*\[interceptor-in-use\]/);
    expect(await world.route.backends()).toEqual([INTERCEPTOR, INTERCEPTOR]);
  });
});
