import * as mlsched from "mlsched";
import { scaleWithTraffic } from "mlsched/core";

const workspace = "fraud";
const timezone = "Europe/Berlin";
const routing = [
  { name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", timezone, targetDeployment: "scorer-gpu" },
];

new mlsched.EndpointSchedule("scoring", {
  workspace,
  endpoint: "score",
  defaultTarget: "scorer-cpu",
  windows: routing,
});

// The GPU's hours are calculated from the routing. Set warmUp to more than the model needs to load.
new mlsched.DeploymentSchedule("gpu", {
  workspace,
  deployment: "scorer-gpu",
  windows: scaleWithTraffic(routing, { deployment: "scorer-gpu", replicas: 2, warmUp: "15m" }),
});
