import { expect, test } from "vitest";
import { testSandbox } from "../../support/sandbox.js";
import { peak } from "./demo.js";
import { Module } from "./module.js";

const program = (replicas: number) => `
  variable "launch" {
    sensitive = true
    default   = { name = "merger", start_cron = "37 13 * * 2", end_cron = "41 15 * * 2" }
  }
  resource "mlsched_deployment_schedule" "block" {
    workspace  = "fraud"
    deployment = "scorer-gpu"
    window {
      name             = var.launch.name
      start_cron       = var.launch.start_cron
      end_cron         = var.launch.end_cron
      desired_replicas = ${replicas}
    }
  }
  resource "mlsched_deployment_schedule" "list" {
    workspace  = "fraud"
    deployment = "scorer-cpu"
    windows    = [{ name = var.launch.name, start_cron = var.launch.start_cron, end_cron = var.launch.end_cron, desired_replicas = ${replicas} }]
  }
  resource "mlsched_deployment_schedule" "whole" {
    workspace  = "fraud"
    deployment = "explainer"
    windows    = [merge(var.launch, { desired_replicas = ${replicas} })]
  }`;

test("plans and reviews hide a sensitive window, apart from its name while it is open", async () => {
  const sandbox = await testSandbox({ now: "2027-01-05T12:00Z" });
  const module = await Module.create(sandbox.env);
  await module.write(program(3));
  const created = await module.apply();

  await module.write(program(4));
  for (const deployment of ["scorer-gpu", "scorer-cpu", "explainer"]) {
    const { windows } = sandbox.deployment(deployment).schedule!;
    expect(windows).toMatchObject([{ name: "merger", startCron: "37 13 * * 2" }]);
    sandbox.setDeploymentSchedule({
      deployment,
      windows: [{ ...peak, startCron: "0 4 * * *", endCron: "0 5 * * *" }, ...windows],
    });
  }
  const { output: updated } = await module.plan();
  const review = await module.mlsched("review", "plan.json");
  sandbox.advanceClock({ to: "2027-01-05T14:00Z" });
  const { all: destroyed } = await module.succeed("plan", "-destroy");

  expect([created, updated, destroyed].map((each) => /Plan: .*/.exec(each)?.[0])).toEqual([
    "Plan: 3 to add, 0 to change, 0 to destroy.",
    "Plan: 0 to add, 3 to change, 0 to destroy.",
    "Plan: 0 to add, 0 to change, 3 to destroy.",
  ]);
  expect(review.stdout).toContain("is a secret");
  const shown = (output: string) => output.split("\n").filter((line) => /merger|37 13|41 15/.test(line));
  expect([created, updated, review.stdout].flatMap(shown)).toEqual([]);
  expect(shown(destroyed).filter((line) => !line.includes("active_window"))).toEqual([]);
});
