import { expect, test } from "vitest";
import { mlsched } from "../../support/cli.js";
import { freezeClock } from "../../support/clock.js";
import { withoutChance } from "../../support/leaks.js";
import { createStack } from "../../support/pulumi.js";
import { testSandbox } from "../../support/sandbox.js";
import { clearServer, demo, editOnServer, night, peak } from "./demo.js";
import { hcl } from "./hcl.js";
import { Module } from "./module.js";

const VIEW = ["--format", "json", "--from", "2027-01-04", "--timezone", "Europe/Berlin"];

async function report(command: string, input: string, env: NodeJS.ProcessEnv) {
  const { stdout, stderr, exitCode } = await mlsched([command, "-", ...VIEW], { env, input });
  expect(stderr).toBe("");
  return { exitCode, ...JSON.parse(stdout) };
}

async function reportOn(module: Module, command: string, ...flags: string[]) {
  await module.plan(...flags);
  return report(command, await module.read("plan.json"), module.env);
}

test("the same code gives the same review and the same drift report in Pulumi and in Terraform", async () => {
  // A finding that is happening starts at the current minute, which must be the same in both reports.
  freezeClock(new Date().toISOString());
  const options = { now: "2027-01-01T12:00Z" };
  const sandboxes = [await testSandbox(options), await testSandbox(options)];
  const [stack, module] = [await createStack({ env: sandboxes[0].env }), await Module.create(sandboxes[1].env)];
  const declare = (declared = demo()) => Promise.all([stack.declare(declared), module.write(hcl(declared))]);

  /** Compares the reports without each tool's addresses and advice, and the moment of the run. */
  async function sameReport(command: string) {
    const both = [await report(command, await stack.plan(), sandboxes[0].env), await reportOn(module, command)];
    const [ofPulumi, ofTerraform] = both.map(({ now, notices, resources, ...rest }, index) =>
      JSON.parse(
        JSON.stringify({ ...rest, resources: resources?.toSorted((a, b) => a.name.localeCompare(b.name)) })
          .replaceAll("The data source mlsched_scale_with_traffic", "scaleWithTraffic()")
          .replaceAll("(idle_timeout)", "(idleTimeout)")
          .replaceAll("(window)", "(windows)"),
        (key, value) => (key === "address" ? undefined : value === sandboxes[index].url ? "its sandbox" : value),
      ),
    );
    expect(ofTerraform).toEqual(ofPulumi);
    return ofTerraform;
  }

  await declare();
  expect((await sameReport("review")).changes).toHaveLength(3);
  await Promise.all([stack.up(), module.apply()]);

  await declare(demo({ gpu: { windows: [{ ...peak, desiredReplicas: 0 }, night] } }).slice(0, 2));
  const { exitCode, findings } = await sameReport("review");
  expect([exitCode, findings[0].code]).toEqual([2, "routes-to-zero"]);

  await declare();
  for (const [result, change, exitCode] of [
    ["clean", () => {}, 0],
    ["edited", editOnServer, 2],
    ["deleted", clearServer, 2],
  ] as const) {
    sandboxes.forEach(change);
    expect(await sameReport("drift")).toMatchObject({ exitCode, resources: Array(3).fill({ result }) });
  }
});

test("modules and for_each are read, a sensitive input is not shown, and a targeted plan is partial", async () => {
  const sandbox = await testSandbox();
  const module = await Module.create(sandbox.env, {
    "idle/main.tf": `
      variable "timeouts" {}
      resource "mlsched_on_demand_config" "model" {
        for_each     = toset(["scorer-cpu", "explainer"])
        workspace    = "fraud"
        deployment   = each.key
        idle_timeout = var.timeouts[each.key]
      }`,
    "main.tf": `
      module "idle" {
        for_each = toset(["eu"])
        source   = "./idle"
        timeouts = { scorer-cpu = "15m", explainer = sensitive("4321s") }
      }`,
  });
  const review = await reportOn(module, "review");
  expect(review.changes.flatMap(({ resources }) => resources.map(({ name }) => name))).toContain(
    'module.idle["eu"].model["scorer-cpu"]',
  );
  expect(review.notChecked).toMatchObject([{ reason: expect.stringMatching(/secret|sensitive/) }]);

  await module.apply();
  sandbox.setOnDemand({ deployment: "scorer-cpu", idleTimeout: "1h" });
  const drift = await reportOn(module, "drift");
  expect(drift.resources.map(({ result }) => result).sort()).toEqual(["edited", "not-checked"]);
  expect(withoutChance(JSON.stringify([review, drift]))).not.toMatch(/4321|1h12m/);

  const target = '-target=module.idle["eu"].mlsched_on_demand_config.model["scorer-cpu"]';
  expect(await reportOn(module, "review", target)).toMatchObject({ partial: true });
});

test("Terraform's other outputs are named, with the command that makes a plan", async () => {
  const module = await Module.create((await testSandbox()).env);
  await module.write(hcl(demo()));
  await module.apply();
  await module.write((await module.succeed("show", "-json")).stdout, "state.json");
  await module.write((await module.succeed("plan", "-json", "-out=plan")).stdout, "log.json");
  for (const [file, what] of [
    ["terraform.tfstate", /Terraform state/],
    ["state.json", /Terraform state/],
    ["log.json", /`terraform plan -json`/],
    ["plan", /saved plan/],
  ]) {
    const { stderr, exitCode } = await module.mlsched("review", file);
    expect(exitCode).toBe(1);
    expect(stderr.split("\n")).toEqual([expect.stringMatching(what)]);
    expect(stderr).toMatch(/terraform show -json.*\[not-a-plan\]$/);
  }
});
