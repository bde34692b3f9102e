// Each release's own provider writes routes, and its own controller runs in its pod. Today's mlsched then takes over.
import { createRequire } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import type { Backend } from "../../provider/backends/backend.js";
import { minuteOf } from "../../provider/core/time.js";
import { apply, failure } from "../backends/contract.js";
import { backendWith } from "../backends/kubernetes/connect.js";
import {
  answers,
  controllerHas,
  installController,
  KIND,
  keepRequesting,
  newWorld,
  routeIn,
} from "../backends/kubernetes/routing/world.js";
import {
  admin,
  createRoute,
  createWorkload,
  eventually,
  ownInterceptor,
  ref,
  request,
  setReady,
  untilEndpoints,
} from "../support/cluster/index.js";
import { scratchFolder } from "../support/package.js";
import type { Release } from "./release.js";
import { releasedSource } from "./source.js";

/** The release's backend, script and objects, built from git history with today's packages. */
async function buildRelease(release: Release, namespace: string) {
  const folder = await releasedSource(release, await scratchFolder());
  const source = join(folder, "provider/backends/kubernetes");
  const options = { bundle: true, minify: true, platform: "node" } as const;
  const { outputFiles } = await build({ ...options, entryPoints: [join(source, "controller/main.ts")], write: false });
  const outfile = join(source, "release.cjs");
  const contents = 'export * from "./index.ts"; export * from "./controller/manifest.ts";';
  await build({ ...options, stdin: { contents, resolveDir: source }, outfile });
  const { controllerManifest, kubernetesBackend } = createRequire(outfile)(outfile);
  return {
    controller: Object.values(controllerManifest(outputFiles[0]!.text, { namespace })),
    run: (given: object): Backend => kubernetesBackend({ frontEnd: "cli", given, env: {} }),
  };
}

test.concurrent.for(["3b28c52", "2bb56f7"] as const)(
  "the routes and the controller of %s upgrade under traffic, with no drift and no failed request",
  async (release, context) => {
    const { namespace, target, config } = await newWorld(context);
    const settings = { kubeconfig: process.env.KUBECONFIG, kedaNamespace: await ownInterceptor(namespace) };
    const today = () => backendWith(settings);
    const targets = { before: "early", after: "late", waking: "sleeper", overridden: "gpu", deleted: "gpu" };
    const names = Object.keys(targets) as (keyof typeof targets)[];
    const [released] = await Promise.all([
      buildRelease(release, namespace),
      ...["early", "late", "sleeper"].map((name) => createWorkload(namespace, name, { ready: name === "sleeper" })),
      ...names.map((name) => createRoute(namespace, name, "cpu")),
    ]);
    const [id, hostname] = [
      (name: string) => `namespaces/${namespace}/httproutes/${name}`,
      (name: string) => `${name}.${namespace}.test`,
    ];
    const configOf = (name: keyof typeof targets) => config([[targets[name], -1, 3]], { acceptsZero: undefined });
    const read = async (name: string) => (await today().read(KIND, id(name)))!;

    // A released controller moves the traffic without waiting for the Service's endpoints.
    await admin.patch(ref("Service", namespace, "early"), { spec: { publishNotReadyAddresses: true } });
    await untilEndpoints(namespace, "early");
    for (const object of released.controller) await admin.apply(object);
    await apply(released.run(settings), "OnDemandConfig", target("sleeper"), {
      enabled: true,
      replicas: 1,
      idleSeconds: 3600,
    });
    await Promise.all(names.map((name) => apply(released.run(settings), KIND, id(name), configOf(name))));
    await controllerHas(namespace, 1);
    await Promise.all(
      names.map((name) => answers(hostname(name), ["before", "after"].includes(name) ? "cpu" : targets[name])),
    );
    const traffic = names.map((name) => keepRequesting(context, hostname(name), 100));
    const stored = async () =>
      (await routeIn(namespace, "after").get()).metadata.annotations["mlsched/endpoint-schedule"];
    const asReleased = await stored();
    const expectNoDrift = async (...routes: typeof names) => {
      for (const name of routes)
        expect(await read(name)).toMatchObject({ config: JSON.parse(JSON.stringify(configOf(name))), handEdits: [] });
    };
    await expectNoDrift(...names);

    // Under the released controller.
    const changed = config([["late", -2, 4]]);
    const command = `mlsched controller manifest --namespace ${namespace} | kubectl apply -f -`;
    await expect(apply(today(), KIND, id("after"), changed)).rejects.toMatchObject(failure("old-controller", command));
    const now = minuteOf(new Date());
    const override = { from: now, to: now + 60, reason: "INC-412", target: target("cpu") };
    await today().override(KIND, { current: await read("overridden"), override, now });
    await today().remove(KIND, await read("deleted"), now);
    await setReady(namespace, "early", true);
    await Promise.all([
      answers(hostname("before"), "early"),
      answers(hostname("overridden"), "cpu"),
      answers(hostname("deleted"), "cpu"),
    ]);

    await installController(namespace);
    await eventually(async () => expect((await read("overridden")).trouble).toBeUndefined());
    await setReady(namespace, "late", true);
    await answers(hostname("after"), "late");
    await expectNoDrift("before", "after", "waking", "overridden");
    expect(await stored()).toBe(asReleased);
    await apply(today(), KIND, id("after"), changed);

    // The gateway serves this header only from a spec that has the wake header on the rule. 3b28c52 put it on the backend.
    await routeIn(namespace, "waking").patch([
      { op: "add", path: "/spec/rules/0/filters/0/requestHeaderModifier/set/-", value: { name: "team", value: "a" } },
    ]);
    await eventually(async () =>
      expect((await request(hostname("waking"))).headers).toMatchObject({
        team: "a",
        "x-wake-target": `${namespace}.sleeper`,
      }),
    );
    await eventually(() => expect(traffic[1]!.changes).toHaveLength(2));
    expect(await Promise.all(traffic.map(({ stop }) => stop()))).toEqual([
      ["200 cpu", "200 early"],
      ["200 cpu", "200 late"],
      ["200 sleeper"],
      ["200 gpu", "200 cpu"],
      ["200 gpu", "200 cpu"],
    ]);
  },
);
