import { expect, test } from "vitest";
import { testSandbox } from "../../support/sandbox.js";
import { hcl } from "../../terraform/hcl.js";
import { Module } from "../../terraform/module.js";
import { serverCases } from "./cases.js";
import { reportOf, terraform } from "./engines.js";
import { checkPromise } from "./promise.js";
import { realPlans } from "./real-plans.js";

serverCases(terraform);
realPlans(terraform);

test("after a random change with a green review, no request meets a deployment at zero", { timeout: 3_600_000 }, () =>
  checkPromise(terraform, 2, 60),
);

test("a delete that would clear the config of a resource that Terraform's provider cannot see is an error", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create(sandbox.env);
  const sleep = (name: string, deployment: string) =>
    hcl([{ type: "OnDemandConfig", name, args: { workspace: "fraud", deployment, adopt: true } }]);
  const blocks = 'provider "mlsched" {}\nprovider "mlsched" { alias = "other" }\n';
  const errors = async (...flags: string[]) => {
    await module.plan(...flags);
    const { diagnostics } = await reportOf(["review", "-"], sandbox.env, await module.read("plan.json"));
    return diagnostics
      .filter(({ severity }) => severity === "error")
      .map(({ code, resource }) => `${resource.name} ${code}`);
  };
  await module.write(sleep("old", "explainer") + sleep("moving", "scorer-gpu"));
  await module.apply();

  await module.write(sleep("new", "explainer") + sleep("moving", "scorer-gpu"));
  expect(await errors()).toEqual([]);
  await module.apply("-target=mlsched_on_demand_config.new");
  expect(await errors("-target=mlsched_on_demand_config.old")).toEqual(["old shared-parent"]);

  const heir = sleep("heir", "scorer-gpu").replace("{\n", "{\nprovider = mlsched.other\n");
  await module.write(blocks + sleep("old", "explainer") + sleep("moving", "scorer-cpu") + heir);
  expect(await errors("-exclude=mlsched_on_demand_config.new")).toEqual(["moving shared-parent"]);
});
