import * as mlsched from "mlsched";
import { scaleWithTraffic } from "mlsched/core";

const workspace = "fraud";
const timezone = "Europe/Berlin";
const deployment = "scorer-gpu-v1";
const routing = [
  { name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", timezone, targetDeployment: deployment },
];
const windows = scaleWithTraffic(routing, { deployment, replicas: 2, warmUp: "15m" });

new mlsched.EndpointSchedule("scoring", {
  workspace,
  endpoint: "score",
  defaultTarget: "scorer-cpu",
  windows: routing,
});
new mlsched.DeploymentSchedule("gpu", { workspace, deployment, windows });
