import { symlink, writeFile } from "node:fs/promises";
import { delimiter, dirname, join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { ensurePulumi } from "../../tools/pulumi/engine.js";
import { isolatedEnvironment } from "../../tools/pulumi/environment.js";
import { pythonHostBin } from "../../tools/pulumi/languages.js";
import { terraformProgram } from "../frontends/terraform/module.js";
import { fencedBlocks, projectFile } from "../support/docs.js";
import { scratchFolder } from "../support/package.js";
import { pathWithoutNode, releaseFolder } from "../support/release.js";

// The README's first screen and then a project's whole life, from the release files alone. No `node` is on the PATH,
// and the sandbox is the release's too.

const [python, terraform] = fencedBlocks("README.md", "sh") as [string, string];

const PROJECTS = {
  Python: {
    start: python,
    mlsched: "venv/bin/mlsched",
    preview: "pulumi preview",
    apply: "pulumi up --yes",
    forget: "pulumi state delete --all --yes --force",
    import: "--format python > __main__.py",
    adopt: `sed -i 's/workspace="fraud",/& adopt=True,/' __main__.py`,
    destroy: "pulumi destroy --yes",
  },
  Terraform: {
    start: terraform,
    mlsched: "./mlsched",
    preview: "terraform plan",
    apply: "terraform apply -auto-approve",
    forget: "rm terraform.tfstate*",
    import: "--format hcl > main.tf",
    adopt: "sed -i '/^resource /a adopt = true' main.tf",
    destroy: "terraform destroy -auto-approve",
  },
};

async function emptyFolder() {
  const [cwd, home, pulumi] = [await scratchFolder(), await scratchFolder(), await ensurePulumi()];
  await symlink(await terraformProgram(), join(home, "terraform"));
  // The system's own Python may have no venv module.
  const { stdout: python3 } = await execa("python3", ["-c", "import sys; print(sys.executable)"]);
  await symlink(python3, join(home, "python3"));
  await writeFile(join(home, "terraformrc"), "disable_checkpoint = true\n");
  const env = {
    ...(await isolatedEnvironment(pulumi, home)),
    PATH: [home, dirname(pulumi.command), await pythonHostBin(), pathWithoutNode].join(delimiter),
    TF_CLI_CONFIG_FILE: join(home, "terraformrc"),
    PIP_NO_COMPILE: "0",
    RELEASE: releaseFolder,
  };
  return execa({ cwd, env, extendEnv: false, stdin: "ignore", all: true });
}

test("the README shows the program that `init` writes", () => {
  expect(fencedBlocks("README.md", "python")).toEqual([projectFile("examples/python/__main__.py")]);
});

test.for(Object.entries(PROJECTS))("%s", async ([, project]) => {
  const inProject = await emptyFolder();
  expect((await inProject({ reject: false })`bash -c ${"command -v node"}`).stdout).toBe("");
  expect(project.start.trim().split(/\n|&&|;/)).toHaveLength(4);
  const { stdout: started } = await inProject`bash -ec ${project.start}`;
  expect(started).toContain(`\`${project.mlsched} review --offline\`. To apply`);
  expect(started).toContain("Schedule review: 3 changes");

  const sandbox = inProject({ reject: false, all: false })`${project.mlsched} sandbox`;
  onTestFinished(() => void sandbox.kill());
  const variables = await new Promise((printed) => sandbox.stdout.once("data", printed));
  const shell = (script: string, reject = true) => inProject({ reject })`bash -ec ${`${variables}${script}`}`;
  const report = async (command: string) => {
    const { stdout, exitCode, all } = await shell(`${project.mlsched} ${command} --format json`, false);
    expect(exitCode, all).not.toBe(1);
    return { exitCode, ...JSON.parse(stdout) };
  };
  const onServer = async () => (await report("import --workspace fraud")).resources.length;
  const setIdleTimeout = (idleTimeout: string) =>
    shell(
      `curl -sS --fail-with-body "$H2O_CLOUD_ENVIRONMENT/sandbox/setOnDemand" -d '${JSON.stringify({ deployment: "explainer", idleTimeout })}'`,
    );

  expect((await shell(project.preview)).all).toMatch(/3 to add|4 to create/);
  expect(await report("review")).toMatchObject({ exitCode: 0, notChecked: [], findings: [] });
  expect(await onServer()).toBe(0);
  await shell(project.apply);
  expect(await onServer()).toBe(3);
  expect(await report("drift")).toMatchObject({ exitCode: 0 });
  await setIdleTimeout("1h");
  expect(await report("drift")).toMatchObject({ exitCode: 2 });

  await shell(`${project.forget}\n${project.mlsched} import --workspace fraud ${project.import}\n${project.apply}`);
  expect(await report("drift")).toMatchObject({ exitCode: 0, resources: [{}, {}, {}] });

  // The printed program only shares the configs. With `adopt` it owns them, so its destroy removes them.
  await shell(`${project.adopt}\n${project.apply}\n${project.destroy}`);
  expect(await onServer()).toBe(0);
});
