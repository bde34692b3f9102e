import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { installPlugin } from "../../provider/frontends/plugin/install.js";
import { packageSchema } from "../../provider/frontends/plugin/schema.js";
import { installProvider, REQUIRED_PROVIDERS } from "../../provider/frontends/terraform/install.js";
import { renderImport } from "../../provider/render/code.js";
import { type Sandbox, startSandbox } from "../../provider/sandbox/index.js";
import { bundlePlugin } from "../../tools/bundles.js";
import { opentofuBin } from "../../tools/suite-tools.js";
import { hcl } from "../frontends/terraform/hcl.js";
import { fencedBlocks, projectFile } from "../support/docs.js";
import { pathWithHost } from "../support/pulumi/plugin.js";
import type { Declaration } from "../support/pulumi/program.js";
import { Stack } from "../support/pulumi/stack.js";
import { type Cost, type Figure, growth, overhead, race, timed } from "./figures.js";
import { benchFleet } from "./fleet.js";
import { quickUp } from "./world.js";

const RESOURCES = 500;

/** As `mlsched import` prints it. */
function printed(declarations: Declaration[], language: "yaml" | "python") {
  const resources = declarations.map(({ type, name, args }) => ({ kind: type, name, inputs: args, problems: [] }));
  return renderImport({ resources } as never, language);
}

async function stackIn(language: string, { env }: Sandbox, files: Record<string, string>) {
  // The tests' NODE_OPTIONS are for Node.js programs.
  const stack = await Stack.create({ env: { ...env, NODE_OPTIONS: "" }, files });
  stack.env.PATH = await pathWithHost(language, join(stack.directory, "bin"), stack.env.PATH);
  await installPlugin(stack.env.PULUMI_HOME!);
  return stack;
}

/** For each language, makes a stack that declares these resources through the plugin. */
const PLUGIN_STACKS = {
  YAML: (sandbox: Sandbox, declarations: Declaration[]) =>
    stackIn("yaml", sandbox, { "Pulumi.yaml": `name: fleet\nruntime: yaml\n${printed(declarations, "yaml")}` }),

  async Python(sandbox: Sandbox, declarations: Declaration[]) {
    const stack = await stackIn("python", sandbox, {
      "Pulumi.yaml": projectFile("examples/python/Pulumi.yaml"),
      "__main__.py": printed(declarations, "python"),
    });
    const addSdk = fencedBlocks("docs/pulumi-plugin.md", "sh").find((block) => block.includes("--language python"))!;
    await execa("bash", ["-ec", addSdk], { cwd: stack.directory, env: stack.env, extendEnv: false });
    return stack;
  },

  async "Node.js"({ env }: Sandbox, declarations: Declaration[]) {
    const stack = await Stack.create({ env });
    await stack.usePlugin();
    await stack.declare(declarations);
    return stack;
  },
};

/** The stack keeps its program and its SDK. */
async function useIdlePlugin(stack: Stack) {
  const folder = await installPlugin(stack.env.PULUMI_HOME!);
  await bundlePlugin(folder, "test/bench/idle-plugin.ts");
  await writeFile(join(folder, "schema.json"), JSON.stringify(packageSchema()));
}

async function measureFrom(language: keyof typeof PLUGIN_STACKS): Promise<Figure[]> {
  const { declarations, fleet } = benchFleet(RESOURCES);
  const sandbox = await startSandbox({ fleet });
  const stacks: Stack[] = [];
  const figure = async (what: string, flags: string[], most: number) => {
    const [ours, idle] = await race(3, ...stacks.map((stack) => () => stack.preview(flags)));
    return overhead(`The plugin from ${language}, ${RESOURCES} ${what}`, ours!, ["An idle plugin", idle!], most);
  };
  try {
    while (stacks.length < 2) stacks.push(await PLUGIN_STACKS[language](sandbox, declarations));
    await useIdlePlugin(stacks[1]!);
    const fresh = await figure("new", [], 1.25);
    for (const stack of stacks) await stack.up([], quickUp);
    return [await figure("unchanged", ["--expect-no-changes"], 1.15), fresh];
  } finally {
    for (const stack of stacks) await stack.dispose();
    await sandbox.close();
  }
}

export async function measurePlugin(): Promise<Figure[]> {
  return [...(await measureFrom("Python")), ...(await measureFrom("Node.js"))];
}

/** For each Node.js process of a run. An engine may kill its plugin, so the figures are also written on the way. */
const RECORD_USAGE = `
const record = () => require("node:fs").appendFileSync(__dirname + "/usage", JSON.stringify(process.resourceUsage()) + "\\n");
setInterval(record, 100).unref();
process.on("exit", record);
`;

/** Times an engine's run, in which every Node.js process is ours. The largest of them counts. */
async function costOf(folder: string, run: (env: NodeJS.ProcessEnv) => Promise<unknown>): Promise<Cost> {
  await writeFile(join(folder, "usage.cjs"), RECORD_USAGE);
  const time = await timed(() => run({ NODE_OPTIONS: `--require ${JSON.stringify(join(folder, "usage.cjs"))}` }));
  const lines = (await readFile(join(folder, "usage"), "utf8")).split("\n").slice(0, -1);
  const most = (figure: (usage: NodeJS.ResourceUsage) => number) =>
    Math.max(...lines.map((line) => figure(JSON.parse(line))));
  return {
    time,
    peak: most(({ maxRSS }) => (maxRSS * 1024) / 1e6),
    cpu: most(({ userCPUTime, systemCPUTime }) => (userCPUTime + systemCPUTime) / 1000),
  };
}

function growthOf(what: string, measure: (sandbox: Sandbox, declarations: Declaration[]) => Promise<Cost>) {
  return growth(
    (size) => `${what}, ${size} new`,
    async (size) => {
      const { declarations, fleet } = benchFleet(size);
      const sandbox = await startSandbox({ fleet });
      return measure(sandbox, declarations).finally(() => sandbox.close());
    },
  );
}

export function measureYamlGrowth(): Promise<Figure[]> {
  return growthOf("`pulumi preview` of YAML", async (sandbox, declarations) => {
    const stack = await PLUGIN_STACKS.YAML(sandbox, declarations);
    return costOf(stack.directory, (env) => stack.preview([], { env })).finally(() => stack.dispose());
  });
}

export function measureTerraformGrowth(): Promise<Figure[]> {
  return growthOf("`terraform plan`", async (sandbox, declarations) => {
    const [program, cwd] = [join(await opentofuBin(), "tofu"), await mkdtemp(join(tmpdir(), "mlsched-module-"))];
    const isolated = {
      ...sandbox.env,
      PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
      HOME: cwd,
      CHECKPOINT_DISABLE: "1",
    };
    const tofu = (command: string, env = {}) =>
      execa(program, [command, "-input=false"], {
        cwd,
        env: { ...isolated, ...env },
        extendEnv: false,
        stdout: "ignore",
      });
    try {
      await installProvider({ module: cwd, env: {} });
      await writeFile(join(cwd, "main.tf"), REQUIRED_PROVIDERS + hcl(declarations));
      await tofu("init");
      return await costOf(cwd, (env) => tofu("plan", env));
    } finally {
      await rm(cwd, { recursive: true, force: true });
    }
  });
}
