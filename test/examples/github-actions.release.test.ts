// The workflows in each kind of project, which has mlsched only from the files of a release.
import { existsSync, readdirSync } from "node:fs";
import { appendFile, cp, readFile, rename, rm, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { root } from "../../tools/paths.js";
import { ensurePulumi } from "../../tools/pulumi/engine.js";
import { isolatedEnvironment } from "../../tools/pulumi/environment.js";
import { pythonHostBin } from "../../tools/pulumi/languages.js";
import { terraformProgram } from "../frontends/terraform/module.js";
import { mlsched } from "../support/cli.js";
import { projectFile } from "../support/docs.js";
import { scratchFolder } from "../support/package.js";
import { writeFiles } from "../support/pulumi/project.js";
import { pathWithoutNode, releaseFolder } from "../support/release.js";
import { testSandbox } from "../support/sandbox.js";
import { runWorkflow } from "./runner.js";

const NOW = "2027-01-09T12:00:00Z";
const released = (name: RegExp) => readdirSync(releaseFolder).find((file) => name.test(file))!;
const [WHEEL, PACKAGE, ARCHIVE] = [/\.whl$/, /\.tgz$/, /^mlsched-.*-linux-.*\.tar\.gz$/].map(released);
const COMMIT = "git add -A && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m change";

const PROJECTS = {
  Python: {
    vendor: [],
    files: {},
    prepare: `python3 -m venv .venv
      .venv/bin/pip install --no-deps "${join(releaseFolder, WHEEL)}"
      .venv/bin/mlsched init python
      rm -r .venv
      pulumi stack init production`,
    apply: "pulumi up --yes --skip-preview --stack production",
    uses: ["pulumi/actions", "actions/setup-python"],
  },
  TypeScript: {
    vendor: [PACKAGE],
    files: {
      "Pulumi.yaml": "name: quickstart\nruntime: nodejs\n",
      "index.ts": projectFile("examples/quickstart/index.ts"),
      "package.json": JSON.stringify({
        dependencies: { mlsched: `file:vendor/${PACKAGE}`, typescript: "5.9" },
        scripts: { postinstall: "touch script-ran" },
      }),
    },
    prepare: "pulumi stack init production && npm install --package-lock-only --ignore-scripts",
    apply: "pulumi up --yes --skip-preview --stack production",
    uses: ["pulumi/actions", "actions/setup-node"],
  },
  Terraform: {
    vendor: [ARCHIVE, "SHA256SUMS"],
    files: { "main.tf": projectFile("examples/terraform/main.tf") },
    prepare: "",
    apply: "terraform apply -auto-approve",
    uses: ["hashicorp/setup-terraform"],
  },
};

/** A repository with one pull request, and a runner that has no Node.js until a step asks for it. */
async function repository(kind: keyof typeof PROJECTS) {
  const { vendor, files, prepare } = PROJECTS[kind];
  const [cwd, home, terraform, gh] = await Promise.all([1, 2, 3, 4].map(scratchFolder));
  const [sandbox, pulumi] = await Promise.all([testSandbox({ now: NOW }), ensurePulumi()]);
  await symlink(await terraformProgram(), join(terraform, "terraform"));
  await writeFile(join(gh, "gh"), '#!/bin/sh\ncp "$5" comment.md\n', { mode: 0o755 });

  await writeFiles(cwd, { ...files, ".gitignore": "vendor\n" });
  for (const file of vendor) await cp(join(releaseFolder, file), join(cwd, "vendor", file));
  const examples = join(root, "examples/github-actions");
  await cp(examples, join(cwd, ".github/workflows"), { recursive: true, filter: (file) => !file.includes("setup-") });
  await cp(join(examples, "setup-mlsched"), join(cwd, ".github/actions/setup-mlsched"), { recursive: true });

  const { H2O_CLOUD_ENVIRONMENT, H2O_CLOUD_CLIENT_PLATFORM_TOKEN: token } = sandbox.env;
  const env = {
    ...(await isolatedEnvironment(pulumi, home)),
    PATH: `${gh}:${pathWithoutNode}`,
    CHECKPOINT_DISABLE: "1",
    PIP_NO_COMPILE: "0", // pip reads this backwards. It saves time.
    PULUMI_NODEJS_TRANSPILE_ONLY: "true",
    npm_config_audit: "false",
    npm_config_prefer_offline: "true",
  };
  const actions = {
    "actions/checkout": [],
    "actions/setup-node": [dirname(process.execPath)],
    "actions/setup-python": [],
    "pulumi/actions": [dirname(pulumi.command), await pythonHostBin()],
    "hashicorp/setup-terraform": [terraform],
  };
  const contexts = {
    github: { token: "token", event: { pull_request: { number: 7 } } },
    runner: { arch: process.arch.toUpperCase() },
    vars: { H2O_CLOUD_ENVIRONMENT },
    secrets: { H2O_READ_ONLY_TOKEN: sandbox.issueToken({ access: "read" }).token, H2O_WRITE_TOKEN: token },
  };
  const shell = (script: string, more: NodeJS.ProcessEnv) =>
    execa("bash", ["-ec", script], { cwd, env: { ...env, ...more }, extendEnv: false, stdin: "ignore" });
  await shell(`${prepare}\ngit init -q\n${COMMIT}\n${COMMIT}`, { PATH: pulumi.path });

  async function run(workflow: string, exitCode: number) {
    const job = await runWorkflow(workflow, { cwd, env, contexts, actions });
    expect(job.exitCode, job.log).toBe(exitCode);
    return job;
  }
  return { cwd, sandbox, shell, run };
}

test.for(["Python", "TypeScript", "Terraform"] as const)("review, drift and renewal in %s", async (kind) => {
  const { cwd, sandbox, shell, run } = await repository(kind);
  const { apply, uses } = PROJECTS[kind];

  const review = await run("review", 0);
  expect(review.used).toEqual(["actions/checkout", ...uses]);
  expect(await readFile(join(cwd, "comment.md"), "utf8")).toMatch(/^## Schedule review.*scorer\\?-gpu/s);
  const { stdout: node } = await shell("command -v node || true", review.env);
  expect(node !== "").toBe(kind === "TypeScript");
  expect(existsSync(join(cwd, "script-ran"))).toBe(kind === "TypeScript");

  await shell(apply, { ...review.env, ...sandbox.env });
  sandbox.setOnDemand({ deployment: "explainer", idleTimeout: "1h" });
  expect((await run("drift", 2)).summary).toMatch(/^## Drift in 1 of 3 resources/);

  const windows = () => sandbox.deployment("scorer-gpu").schedule!.windows;
  const applied = windows();
  const override = ["override", "-w", "fraud", "--deployment", "scorer-gpu", "--replicas", "4", "--for", "1h"];
  expect(await mlsched(override, { env: sandbox.env })).toMatchObject({ exitCode: 0 });
  expect(windows()).not.toEqual(applied);
  sandbox.advanceClock({ by: "14h" });
  await shell("git clean -dffq", {});
  // If pip read this line, it would fail.
  if (kind === "Python") await appendFile(join(cwd, "requirements.txt"), "./package-with-an-install-script\n");
  const renewal = await run("renew", 0);
  expect(windows()).toEqual(applied);
  expect(renewal.used.filter((action) => /pulumi|terraform/.test(action))).toEqual([]);
  expect(existsSync(join(cwd, "script-ran"))).toBe(false);
});

test("the program's archive can come from a URL, and must match the committed checksum", async () => {
  const { cwd, run } = await repository("Terraform");
  const archive = await readFile(join(releaseFolder, ARCHIVE));
  let served = archive;
  const server = createServer(({ url }, response) => response.end(url === `/files/${ARCHIVE}` ? served : ""));
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close());
  const input = `release-url: http://127.0.0.1:${(server.address() as AddressInfo).port}/files/`;
  await writeFiles(cwd, {
    ".github/workflows/renew.yml": projectFile("examples/github-actions/renew.yml").replace(
      /^( +)command-only: true$/m,
      `$&\n$1${input}`,
    ),
  });
  await rm(join(cwd, "vendor", ARCHIVE));
  await run("renew", 0);

  served = Buffer.concat([archive, Buffer.from([0])]);
  expect((await run("renew", 1)).log).toContain("did NOT match");
  await rm(join(cwd, "vendor"), { recursive: true });
  expect((await run("renew", 1)).log).toContain("Commit the release's SHA256SUMS");
  await rm(join(cwd, "main.tf"));
  expect((await run("renew", 1)).log).toContain("Set this action's input 'folder'");
});

test("a Python project must give the wheel's path, so that pip never looks for its name on PyPI", async () => {
  const { cwd, run } = await repository("Python");
  const file = join(cwd, "requirements.txt");
  const refusal = "Commit mlsched's wheel for Linux";
  for (const line of ["pulumi-mlsched==0.2.0", "Pulumi_MLsched # not.whl"]) {
    await writeFile(file, `--no-index\n--find-links vendor\n${line}\n`);
    expect((await run("renew", 1)).log).toContain(refusal);
  }
  await rename(join(cwd, "vendor"), join(cwd, "wheels"));
  await writeFile(file, `# ./wheels/${WHEEL}`);
  expect((await run("drift", 1)).log).toContain(refusal);
  expect(existsSync(join(cwd, ".venv"))).toBe(false);
  await writeFile(file, `./wheels/${WHEEL}\r\n`);
  await run("renew", 0);
});

test("a Python project can use Poetry", async () => {
  const { cwd, run } = await repository("Python");
  await writeFiles(cwd, {
    "Pulumi.yaml": (await readFile(join(cwd, "Pulumi.yaml"), "utf8")).replace(/virtualenv: .*/, 'toolchain: "poetry"'),
    "poetry.toml": "virtualenvs.in-project = true\n",
    "pyproject.toml": `[tool.poetry]
package-mode = false
dependencies = { python = "^3.10", pulumi-mlsched = { path = "vendor/${WHEEL}" } }`,
  });
  await run("review", 0);
  expect(await readFile(join(cwd, "comment.md"), "utf8")).toContain("Schedule review: 3 changes");
  expect(existsSync(join(cwd, "poetry.lock"))).toBe(true);
});
