import * as mlsched from "mlsched";
import { scaleWithTraffic } from "mlsched/core";

const workspace = "fraud";
const timezone = "Europe/Berlin";
const routing = [
  { name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", timezone, targetDeployment: "scorer-gpu" },
];

// Traffic goes to the GPU on weekdays from 09:00 to 17:00, and to the CPU at all other times.
new mlsched.EndpointSchedule("scoring", {
  workspace,
  endpoint: "score",
  defaultTarget: "scorer-cpu",
  windows: routing,
});

// The GPU starts 15 minutes before its traffic arrives, and stops after the traffic leaves.
new mlsched.DeploymentSchedule("gpu", {
  workspace,
  deployment: "scorer-gpu",
  windows: scaleWithTraffic(routing, { deployment: "scorer-gpu", replicas: 2, warmUp: "15m" }),
});

// This model scales to zero after 15 idle minutes. The next request starts it again.
new mlsched.OnDemandConfig("explainer", { workspace, deployment: "explainer", idleTimeout: "15m" });
