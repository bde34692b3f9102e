import { amount, type Figure, overhead, race } from "./figures.js";
import { report } from "./reports.js";
import { quickUp, withFleet } from "./world.js";

const DEPLOYMENTS = 1000;

export function measureSavings(): Promise<Figure[]> {
  return withFleet(DEPLOYMENTS, async ({ sandbox, stack }) => {
    await stack.up([], quickUp);
    // A quarter of the resources are on endpoints, so deployments with no schedule make up the number.
    for (let index = sandbox.getWorkspace({ workspace: "fleet" }).deployments.length; index < DEPLOYMENTS; index++) {
      sandbox.addDeployment({ name: `plain-${index}`, gpus: 1 });
    }
    await stack.write({
      "plan.json": await stack.plan(),
      "prices.csv": "Deployment,Price,Team\ngpu-*,2.50,Risk\n*,0.20,\n",
    });
    sandbox.configure({ latencyMs: 50 });
    const args = ["savings", "--workspace", "fleet", "--prices", "prices.csv", "--format", "html"];
    const peaks: number[] = [];
    const [savings, drift] = await race(
      3,
      async () => peaks.push(await report(stack, args, 0)),
      () => report(stack, ["drift", "plan.json"], 0),
    );
    return [
      overhead(
        "`mlsched savings`, 1,000 deployments at 50 ms of latency",
        savings!,
        ["`drift`, 1,000 resources", drift!],
        2,
      ),
      amount("Its peak memory", Math.max(...peaks), 300, " MB"),
    ];
  });
}
