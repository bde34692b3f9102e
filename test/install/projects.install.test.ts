import { cp, readFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { beforeAll, expect, test } from "vitest";
import { root } from "../../tools/paths.js";
import { ensurePulumi } from "../../tools/pulumi/engine.js";
import { isolatedEnvironment } from "../../tools/pulumi/environment.js";
import { node24Bin } from "../../tools/suite-tools.js";
import { fencedBlocks, projectFile } from "../support/docs.js";
import { packedTarball, scratchFolder } from "../support/package.js";
import { writeFiles } from "../support/pulumi/project.js";
import { createStack, type Stack } from "../support/pulumi.js";
import { type TestSandbox, testSandbox } from "../support/sandbox.js";

// The quickstart, in projects like those that `pulumi new typescript` makes, with mlsched as their users would get it.

const FLAVOURS = {
  CommonJS: {
    manifest: { main: "index.ts" },
    compilerOptions: { module: "commonjs", moduleResolution: "node" },
  },
  ESM: {
    manifest: { main: "index.ts", type: "module", devDependencies: { "ts-node": "^10" } },
    compilerOptions: { module: "nodenext", moduleResolution: "nodenext" },
  },
};

async function newProject(flavour: keyof typeof FLAVOURS, pulumiVersion = "~3.248.0") {
  const { manifest, compilerOptions } = FLAVOURS[flavour];
  const directory = await scratchFolder();
  const dependencies = { "@pulumi/pulumi": pulumiVersion, "@types/node": "^20", typescript: "^5" };
  await writeFiles(directory, {
    "Pulumi.yaml": "name: project\nruntime: nodejs\n",
    "package.json": JSON.stringify({ name: "project", dependencies, ...manifest }),
    "tsconfig.json": JSON.stringify({
      compilerOptions: { strict: true, target: "es2020", outDir: "bin", ...compilerOptions },
      files: ["index.ts"],
    }),
    "index.ts": projectFile("examples/quickstart/index.ts"),
  });
  return directory;
}

async function expectApplied(stack: Stack, sandbox: TestSandbox) {
  expect(sandbox.deployment("scorer-gpu").schedule?.windows.map(({ name }) => name)).toContain("serving");
  expect(sandbox.endpoint("score").schedule?.windows).toHaveLength(1);
  expect(sandbox.deployment("explainer").onDemand).toMatchObject({ enabled: true });

  const state = await stack.exportState();
  for (const text of [sandbox.env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN, stack.directory, root]) {
    expect(state).not.toContain(text);
  }
  // A destroy runs no program: it has only the stub in the state.
  await stack.destroy();
  expect(sandbox.deployment("scorer-gpu").schedule).toBeFalsy();
}

let tarball: string;
beforeAll(async () => {
  tarball = await packedTarball();
});

test.for([
  ["a tarball", "CommonJS"],
  ["a tarball", "ESM"],
  ["a git URL", "CommonJS"],
  ["a git URL", "ESM"],
] as const)("installed from %s, it applies the quickstart in a project of %s", async ([source, flavour]) => {
  const [sandbox, directory] = await Promise.all([testSandbox(), newProject(flavour)]);
  const from = source === "a tarball" ? tarball : `git+${pathToFileURL(root)}`;
  await execa("npm", ["install", "--no-audit", "--no-fund", from], { cwd: directory });
  const stack = await createStack({ directory, env: sandbox.env });
  await stack.up();
  await expectApplied(stack, sandbox);
});

test("the README's steps work in a new project", async () => {
  const [sandbox, directory] = await Promise.all([testSandbox(), newProject("CommonJS")]);
  const steps = fencedBlocks("README.md", "sh").find((block) => block.includes("pulumi config set"))!;
  const stack = await createStack({ directory });
  const { stdout } = await execa("bash", ["-e", "-c", steps.replace("https://cloud.example.com", sandbox.url)], {
    cwd: directory,
    env: { ...stack.env, RELEASE: dirname(tarball), PLATFORM_TOKEN: sandbox.env.H2O_CLOUD_CLIENT_PLATFORM_TOKEN },
    extendEnv: false,
    stdin: "ignore",
  });
  expect(stdout).toContain("GPU-hours");
  // The declarations that we ship must pass the user's own type check, which looks into them by default.
  await execa("npx", ["tsc", "--noEmit"], { cwd: directory });
  await expectApplied(stack, sandbox);
});

test("after the README's install, npm ci works in a checkout that has only the project", async () => {
  const [parent, elsewhere, cache] = await Promise.all([scratchFolder(), scratchFolder(), scratchFolder()]);
  const [project, checkout] = [join(parent, "project"), join(elsewhere, "project")];
  await writeFiles(parent, { "project/package.json": "{}" });
  const steps = fencedBlocks("README.md", "sh").find((block) => block.includes("pulumi config set"))!;
  const env = { RELEASE: dirname(tarball), npm_config_legacy_peer_deps: "true", npm_config_audit: "false" };
  await execa("bash", ["-e", "-c", steps.slice(0, steps.indexOf("pulumi "))], { cwd: project, env });

  await cp(project, checkout, { recursive: true, filter: (path) => !path.endsWith("node_modules") });
  // With the usual cache, npm would find the package there.
  await execa("npm", ["ci", "--cache", cache], { cwd: checkout, env });
  expect((await execa(join(checkout, "node_modules/.bin/mlsched"), ["--help"])).stdout).toContain("review");
});

test("`mlsched init typescript` makes a project that a review can read", async () => {
  const [cwd, home] = await Promise.all([scratchFolder(), scratchFolder()]);
  const inProject = execa({ cwd, env: await isolatedEnvironment(await ensurePulumi(), home), extendEnv: false });
  await writeFiles(cwd, { "package.json": "{}" });
  await inProject`npm install --no-audit ${tarball} typescript@5`;
  await inProject`node_modules/.bin/mlsched init typescript`;
  expect((await inProject`node_modules/.bin/mlsched review --offline`).stdout).toContain("Schedule review: 3 changes");
});

test("it works under pnpm, on a later Node.js, with the newest Pulumi SDK", async () => {
  const [sandbox, directory] = await Promise.all([testSandbox(), newProject("CommonJS", "latest")]);
  const stack = await createStack({ directory, env: sandbox.env });
  stack.env.PATH = [await node24Bin(), stack.env.PATH].join(delimiter);
  const inProject = execa({ cwd: directory, env: stack.env, extendEnv: false });
  expect((await inProject`node --version`).stdout).toMatch(/^v24\./);
  await inProject`npx --yes pnpm@10 add ${tarball}`;
  const sdk = JSON.parse(await readFile(join(directory, "node_modules/@pulumi/pulumi/package.json"), "utf8"));
  expect(Number(sdk.version.split(".")[1])).toBeGreaterThan(248);

  await stack.write({
    "index.ts": projectFile("examples/quickstart/index.ts").replace('"Europe/Berlin"', '"Africa/Casablanca"'),
  });
  const { diagnostics } = await stack.up();
  expect(diagnostics.scoring).toContainEqual({
    severity: "warning",
    message: expect.stringContaining("[unreliable-zone]"),
  });
  await stack.expectNoChanges();
  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "1h" });
  expect(await inProject({ reject: false })`node_modules/.bin/mlsched drift`).toMatchObject({ exitCode: 2 });
  await expectApplied(stack, sandbox);
});
