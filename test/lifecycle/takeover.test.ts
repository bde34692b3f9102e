import { expect, test } from "vitest";
import { daily } from "../reports/review/servers/engines.js";
import { InProcessStack, type Program } from "../reports/review/servers/in-process.js";
import { fakeCluster } from "../support/fake-cluster.js";
import { testSandbox } from "../support/sandbox.js";

const deployment = "explainer";

async function h2o() {
  return { env: (await testSandbox()).env, where: { workspace: "fraud" } };
}

async function kubernetes() {
  const { env, put } = await fakeCluster("ml");
  const template = { metadata: { labels: { app: deployment } }, spec: { containers: [{ name: "model" }] } };
  put("deployments", deployment, { spec: { replicas: 1, template }, status: { availableReplicas: 1 } });
  return { env, where: { namespace: "ml", replicas: 1 } };
}

async function world(start: typeof h2o | typeof kubernetes) {
  const { env, where } = await start();
  const program = (more = {}, name = "hours"): Program => ({
    [name]: ["DeploymentSchedule", { ...where, deployment, windows: [daily("day", 9, 17, 2)], ...more }],
  });
  return { program, production: new InProcessStack(env), other: new InProcessStack(env) };
}

async function takes(stack: InProcessStack, program: Program) {
  const { exitCode, diagnostics } = await stack.review(program);
  expect(exitCode).toBe(0);
  return diagnostics.some(({ code }) => code === "takes-config");
}

const adopt = true;

test.for([h2o, kubernetes])("a review warns only if `adopt` takes a config from another owner: %o", async (start) => {
  const { program, production, other } = await world(start);
  expect(await takes(production, program({ adopt })), "there is no config").toBe(false);
  await production.up(program());
  expect(await takes(production, program({ adopt })), "it is the owner").toBe(false);
  expect(await takes(production, program({ adopt }, "renamed")), "its old name is the owner").toBe(false);

  expect(await takes(other, program({ adopt })), "a trial with a leftover `adopt`").toBe(true);
  expect(await takes(other, program()), "a trial that shares").toBe(false);
  await other.up(program());
  expect(await takes(other, program({ adopt })), "the end of a move").toBe(true);
  await other.up(program({ adopt }));
  expect(await takes(other, program({ adopt, windows: [daily("day", 9, 17, 3)] })), "it has acted").toBe(false);
  expect(await takes(production, program({ adopt })), "the first owner takes it back").toBe(true);
});

test("a second stack that adopts the same autoscaler only shares it", async () => {
  const { program, production, other } = await world(kubernetes);
  const triggers = [{ type: "prometheus", metadata: { serverAddress: "http://p", query: "up", threshold: "1" } }];
  const upTo = (maxReplicas: number) => program({ adopt, autoscaling: { maxReplicas, triggers } });
  await production.up(upTo(4));
  expect([await takes(other, upTo(4)), await takes(other, upTo(5))]).toEqual([false, true]);
});
