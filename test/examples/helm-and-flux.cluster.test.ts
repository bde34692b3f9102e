import { cp, readFile, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import { describe, expect, type TestContext, test } from "vitest";
import { currentRig } from "../../tools/cluster/rig.js";
import { root } from "../../tools/paths.js";
import { apply } from "../backends/contract.js";
import { answers, dailyAt, hour, KIND, keepRequesting, newRun } from "../backends/kubernetes/routing/world.js";
import { openWindow, reaches } from "../backends/kubernetes/scaling/world.js";
import { CLI } from "../support/cli.js";
import { freshNamespace, podsOf, removeNamespace, replicasOf } from "../support/cluster/index.js";
import { fencedBlocks } from "../support/docs.js";
import { scratchFolder } from "../support/package.js";

const [helmCommands, fluxCommand] = fencedBlocks("docs/recipes.md", "sh") as [string, string];
const UPGRADE = helmCommands.trim().split("\n").at(-1)!;
/** What Flux's kustomize-controller does with a folder. */
const RECONCILE = "kubectl apply -k . --server-side --force-conflicts --field-manager=kustomize-controller";
const SCALING = { enabled: true, replicas: 2, windows: [openWindow(3)] };

/** A copy of a recipe's folder, with a namespace of its own. */
async function copyOf(recipe: string, { onTestFinished }: TestContext) {
  const [namespace, home] = await Promise.all([freshNamespace(recipe), scratchFolder()]);
  onTestFinished(() => removeNamespace(namespace));
  const cwd = join(home, recipe);
  await cp(join(root, "examples/recipes", recipe), cwd, { recursive: true });
  const env = { HOME: home, PATH: dirname(currentRig().programs.helm) + delimiter + process.env.PATH };
  const id = (kind: string, name: string) => `namespaces/${namespace}/${kind}/${name}`;
  const [gpu, score] = [id("deployments", "scorer-gpu"), id("services", "score")];
  const hostname = `score.${namespace}.example.com`;

  const shell = (script: string) =>
    execa("bash", ["-ec", `mlsched() { node "${CLI}" "$@"; }\n${script.replaceAll("fraud", namespace)}`], { cwd, env });
  async function edit(file: string, from: string | RegExp, to: string) {
    const text = await readFile(join(cwd, file), "utf8");
    expect(text).toMatch(from);
    await writeFile(join(cwd, file), text.replace(from, to));
  }
  async function warnings() {
    const current = (await newRun().read("DeploymentSchedule", gpu))!;
    const all = await newRun().validate("DeploymentSchedule", { current, desired: SCALING, fields: [] });
    return all.filter(({ code }) => code === "count-set-elsewhere");
  }
  async function schedule() {
    await apply(newRun(), "DeploymentSchedule", gpu, SCALING);
    await reaches(namespace, "scorer-gpu", 3);
    const day = { name: "day", startCron: dailyAt(hour(-1)), endCron: dailyAt(hour(3)), timezone: "UTC", target: gpu };
    const defaultTarget = id("deployments", "scorer-cpu");
    await apply(newRun(), KIND, score, { enabled: true, acceptsZero: false, defaultTarget, windows: [day] });
    await answers(hostname, "scorer-gpu");
  }
  async function expectScheduleKept(context: TestContext, release: () => Promise<unknown>) {
    const pods = await podsOf(namespace, "scorer-gpu");
    const traffic = keepRequesting(context, hostname, 50);
    await release();
    expect(await replicasOf(namespace, "scorer-gpu")).toEqual({ desired: 3, ready: 3 });
    expect(await podsOf(namespace, "scorer-gpu")).toEqual(pods);
    expect(await newRun().read(KIND, score)).toMatchObject({ exists: true, handEdits: [] });
    expect(await warnings()).toEqual([]);
    expect(await traffic.stop()).toEqual(["200 scorer-gpu"]);
    await reaches(namespace, "mlsched-controller", 2);
  }
  return { namespace, shell, edit, warnings, schedule, expectScheduleKept };
}

describe.concurrent("the schedule's count, target and annotations outlast", () => {
  test("an upgrade of the chart", async (context) => {
    const { namespace, shell, edit, warnings, schedule, expectScheduleKept } = await copyOf("helm", context);
    await shell(helmCommands);
    expect(await warnings()).toEqual([]);
    await schedule();
    await expectScheduleKept(context, async () => {
      await edit("values.yaml", "replicas: 2", "replicas: 1");
      await edit("templates/endpoint.yaml", "{ name: score }", '{ name: score, annotations: { release: "2" } }');
      await shell(UPGRADE);
    });
    await reaches(namespace, "scorer-cpu", 1);

    // The page warns of this flag.
    await shell(`${UPGRADE} --server-side=false --force-replace`);
    expect((await shell("kubectl get service score -n fraud -o yaml")).stdout).not.toContain("mlsched/");
  });

  test.for([
    ["Helm 3", "--server-side=false", "--server-side=true"],
    ["Helm 4", "", "after KEDA has changed the count"],
  ] as const)("the removal of replicas from a chart installed as %s does", async ([, flag, fix], context) => {
    const { shell, edit, warnings, schedule, expectScheduleKept } = await copyOf("helm", context);
    await edit("values.yaml", "scorer-gpu: {}", "scorer-gpu: { replicas: 2 }");
    await shell(`${helmCommands.trim()} ${flag}`);
    expect(await warnings()).toMatchObject([{ fix: expect.stringContaining(fix) }]);
    await schedule();
    await edit("values.yaml", "scorer-gpu: { replicas: 2 }", "scorer-gpu: {}");
    await expectScheduleKept(context, () => shell(`${UPGRADE} --server-side=true`));
  });

  test("a reconcile by Flux, also the one that first has the patch", async (context) => {
    const { namespace, shell, edit, warnings, schedule, expectScheduleKept } = await copyOf("flux", context);
    await edit("kustomization.yaml", "namespace: fraud", `namespace: ${namespace}`);
    await edit("models.yaml", "score.fraud", `score.${namespace}`);
    await shell(`${fluxCommand}cp kustomization.yaml ../patched.yaml`);
    await edit("kustomization.yaml", /^patches:.*/ms, "");
    await shell(RECONCILE);
    expect(await warnings()).toHaveLength(1);
    await schedule();
    await expectScheduleKept(context, () => shell(`cp ../patched.yaml kustomization.yaml\n${RECONCILE}\n${RECONCILE}`));
  });
});
