import { readFileSync } from "node:fs";
import * as mlsched from "mlsched";
import { scaleWithTraffic } from "mlsched/core";

const holidays = Object.keys(JSON.parse(readFileSync("holidays.json", "utf8")));

const workspace = "fraud";
const routing = {
  timezone: "Europe/Berlin",
  defaultTarget: "scorer-cpu",
  windows: [{ name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", targetDeployment: "scorer-gpu" }],
  exceptions: [{ name: "holidays", dates: holidays, targetDeployment: "scorer-cpu" }],
};

new mlsched.EndpointSchedule("scoring", { workspace, endpoint: "score", ...routing });

new mlsched.DeploymentSchedule("gpu", {
  workspace,
  deployment: "scorer-gpu",
  ...scaleWithTraffic(routing, { deployment: "scorer-gpu", replicas: 2, warmUp: "15m" }),
});
