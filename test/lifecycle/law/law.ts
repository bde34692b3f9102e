import { expect } from "vitest";
import { addressOf, hcl } from "../../frontends/terraform/hcl.js";
import { Module } from "../../frontends/terraform/module.js";
import { mlsched } from "../../support/cli.js";
import { createStack } from "../../support/pulumi.js";
import { type Declared, gapsIn, type Program, randomPrograms } from "./programs.js";

// The law: whenever an apply writes, the review lists it, on the server where it is written. And a listed change of
// behaviour is a write, unless the server already holds it or the resource is only forgotten.

/** The size and the seed of each run. `programs.test.ts` checks their programs with no engine and no server. */
export const RUNS = {
  h2o: { pulumi: { servers: 1, scopes: 20, seed: 1 }, terraform: { servers: 2, scopes: 10, seed: 2 } },
  kubernetes: { pulumi: { servers: 2, scopes: 8, seed: 3 }, terraform: { servers: 2, scopes: 8, seed: 4 } },
};

/** The servers of one platform. A parent is named by `keyOf`. */
export interface World {
  platform: "h2o" | "kubernetes";
  urls: string[];
  scopes: string[];
  /** What the engine and the review get. It leads to the first server. */
  env: NodeJS.ProcessEnv;
  /** The settings of a Terraform provider block for this server. On Kubernetes they are also a resource's inputs. */
  settings(server: number): Record<string, string>;
  /** Runs `apply`, and returns the parents whose configs the servers saw written. `applied` is the last program. */
  writesDuring(apply: () => Promise<unknown>, applied: Declared[]): Promise<string[]>;
  /** Changes a resource's config on its server, as someone with other tools would. */
  editOnServer(resource: Declared): Promise<void>;
}

export const keyOf = (url: string, scope: string, name: string) => `${url} ${scope}/${name}`;

interface Engine {
  /** With a refresh. Returns the plan's JSON. */
  plan(program: Program, applied: Declared[]): Promise<string>;
  apply(program: Program): Promise<unknown>;
}

export function inputsOf({ type, scope, parent, settings }: Declared, { platform }: World) {
  const [scopeKey, parentKey] = [
    platform === "h2o" ? "workspace" : "namespace",
    type === "EndpointSchedule" ? "endpoint" : "deployment",
  ];
  // A retained config may still be there. A window at zero may be open, and its write would then wait for the traffic.
  return { [scopeKey]: scope, [parentKey]: parent, adopt: true, acceptFindings: ["routes-to-zero"], ...settings };
}

export async function pulumi(world: World): Promise<Engine> {
  const stack = await createStack({ env: world.env });
  const flags = ({ replaced }: Program) => ["--refresh", ...replaced.flatMap((name) => ["--replace", `**::${name}`])];
  return {
    async plan(program) {
      await stack.declare(
        program.resources.map((resource) => ({
          ...resource,
          args: { ...inputsOf(resource, world), ...(resource.server > 0 && world.settings(resource.server)) },
          opts: { retainOnDelete: resource.isRetained },
        })),
      );
      return stack.plan(flags(program));
    },
    apply: (program) => stack.up(flags(program)),
  };
}

export async function terraform(world: World): Promise<Engine> {
  const module = await Module.create(world.env);
  const settings = Object.entries(world.settings(1)).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
  await module.write(
    `provider "mlsched" {}\nprovider "mlsched" {\nalias = "other"\n${settings.join("\n")}\n}`,
    "providers.tf",
  );
  // From one program to the next, some resources keep the form of their lists, and the others change it.
  let turn = 0;
  const formOf = (index: number) => ((index + turn) % 4 < 2 ? "blocks" : "lists");
  return {
    async plan({ resources, replaced }, applied) {
      turn++;
      const blocks = resources.map((resource, index) =>
        hcl([{ ...resource, args: inputsOf(resource, world) }], formOf(index)).replace(
          "{\n",
          resource.server > 0 ? "{\nprovider = mlsched.other\n" : "$&",
        ),
      );
      const forgotten = applied
        .filter(({ name, isRetained }) => isRetained && !resources.some((other) => other.name === name))
        .map((resource) => `removed {\nfrom = ${addressOf(resource)}\nlifecycle { destroy = false }\n}`);
      await module.write([...blocks, ...forgotten].join("\n"));
      const replacing = resources
        .filter(({ name }) => replaced.includes(name))
        .map((each) => `-replace=${addressOf(each)}`);
      await module.plan("-parallelism=100", ...replacing);
      return module.read("plan.json");
    },
    apply: () => module.succeed("apply", "plan"),
  };
}

/** Applies a series of random programs, and checks the law for each change. */
export async function checkLaw(world: World, engine: Engine, seed: number) {
  const { platform, scopes, urls } = world;
  const options = { platform, scopes, servers: urls.length, count: Number(process.env.LAW_PROGRAMS ?? 4) };
  const programs = randomPrograms({ ...options, seed: Number(process.env.LAW_SEED ?? seed) });
  const parentOf = ({ server, scope, parent }: Declared) => keyOf(urls[server]!, scope, parent);
  const everRetained = new Set<string>();
  const seen = { written: 0, notWritten: 0 };
  let applied: Declared[] = [];

  for (const program of programs) {
    const untouched = applied.filter(
      (resource) => program.resources.includes(resource) && !program.replaced.includes(resource.name),
    );
    const edited = untouched.filter(({ type }) => type === "DeploymentSchedule").slice(0, 1);
    for (const resource of edited) await world.editOnServer(resource);

    const input = await engine.plan(program, applied);
    const { stdout, stderr } = await mlsched(["review", "-", "--format", "json"], { env: world.env, input });
    expect(stderr).toBe("");
    const changes = JSON.parse(stdout).changes.map(({ subject, ...change }) => ({
      ...change,
      parent: keyOf(subject.server, subject.scope, subject.name),
    }));
    const written = await world.writesDuring(() => engine.apply(program), applied);

    const around = (parent: string) => {
      const on = (resources: Declared[]) => resources.filter((resource) => parentOf(resource) === parent);
      const listed = changes.filter((change) => change.parent === parent).map(({ words }) => words);
      return { parent, before: on(applied), after: on(program.resources), listed };
    };
    const notListed = written.filter((parent) => !changes.some((change) => change.parent === parent));
    expect(notListed.map(around), "written, but not listed").toEqual([]);

    // Only a config that a forgotten resource left behind can already be on the server.
    const isAlreadyThere = ({ parent, resources }) => everRetained.has(parent) && resources[0].action === "create";
    const notWritten = changes.filter(({ parent }) => !written.includes(parent));
    const falseChanges = notWritten.filter((change) => change.behaviour !== "same" && !isAlreadyThere(change));
    expect(
      falseChanges.map(({ parent }) => around(parent)),
      "a change of behaviour, but no write",
    ).toEqual([]);

    seen.written += written.length;
    seen.notWritten += notWritten.length;
    applied = program.resources;
    for (const resource of applied) if (resource.isRetained) everRetained.add(parentOf(resource));
  }
  // The programs must cover every input, and show both outcomes.
  expect(gapsIn(programs, platform)).toEqual({ notEdited: [], notGiven: [] });
  expect(seen.written).toBeGreaterThan(40);
  expect(seen.notWritten).toBeGreaterThan(3);
}
