import { expect, test } from "vitest";
import { providerOf } from "../../../provider/frontends/plan.js";
import { PULUMI } from "../../../provider/frontends/pulumi/plan.js";
import { readForReview } from "../../../provider/load/for-review.js";
import { fleetsToReview, review } from "../../../provider/reports/review/index.js";
import { NOW } from "./fleets.js";

async function reviewOfNew(count: number, startCron: string, endCron: string) {
  const windows = Array.from({ length: count }, (_, index) => ({
    name: `w${index}`,
    startCron,
    endCron,
    desiredReplicas: 1,
  }));
  const [provider, given] = [providerOf("", {}), { workspace: "fraud", deployment: "gpu", windows }];
  const resource = {
    kind: "DeploymentSchedule",
    name: "busy",
    address: "busy",
    step: "create",
    inputs: { given },
    provider,
  } as const;
  const plan = { engine: PULUMI, resources: [resource], providers: [provider] };
  const host = { env: {}, cwd: ".", stdin: process.stdin, progress() {} };
  return review(fleetsToReview(plan, await readForReview(plan, host, { offline: true }), NOW), { now: NOW });
}

test("a schedule that opens too often is listed as not checked, with what the apply will do", async () => {
  const { changes, notChecked } = await reviewOfNew(100, "*/2 * * * *", "1/2 * * * *");
  expect(changes).toEqual([]);
  expect(notChecked).toMatchObject([{ action: "create", reason: expect.stringContaining("72000 times a day") }]);
});

test("a schedule at the limit is checked", async () => {
  const { changes } = await reviewOfNew(100, "0 6,12,18 * * *", "0 7,13,19 * * *");
  expect(changes).toMatchObject([{ behaviour: "changed", resources: [{ action: "create" }] }]);
});
