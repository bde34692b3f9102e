import { expect, test } from "vitest";
import { projectFile } from "../../support/docs.js";
import { testSandbox } from "../../support/sandbox.js";
import { Module } from "./module.js";

const CODE = projectFile("examples/terraform/main.tf");

test("`terraform test` with a mocked provider checks the example, and sends nothing to a server that is set", async () => {
  const sandbox = await testSandbox();
  const module = await Module.bare(sandbox.env);
  await module.write(CODE);
  await module.write(projectFile("examples/terraform/main.tftest.hcl"), "main.tftest.hcl");
  await module.mlsched("terraform", "install");
  await module.succeed("init");
  await module.succeed("fmt", "-check", "-diff");
  // OpenTofu also exits with 0 if it cannot clean up, and says so only here.
  const { stdout, stderr } = await module.succeed("test");
  expect([stdout, stderr]).toEqual([expect.stringContaining("1 passed, 0 failed"), ""]);

  await module.write(CODE.replace("timezone ", "timzone  "));
  expect(await module.fail("test")).toContain("Did you mean timezone?");
  await module.write(CODE.replace(/(target_deployment = )"scorer-gpu"/, '$1"scorer-cpu"'));
  expect(await module.fail("test")).toContain("The traffic must go to the deployment that the schedule starts.");
  expect(sandbox.requests()).toEqual([]);

  // Only a mock may leave a schedule empty.
  await module.write(CODE.replace(/data\.\S+\.scaling_windows/, "[]"));
  await module.write('run "real" { command = plan }', "main.tftest.hcl");
  expect(await module.fail("test")).toContain("[no-windows]");
});
