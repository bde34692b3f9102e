import * as mlsched from "mlsched";
import { scaleWithTraffic } from "mlsched/core";

// The quickstart, with Good Friday off.

const workspace = "fraud";
const routing = {
  timezone: "Europe/Berlin",
  defaultTarget: "scorer-cpu",
  windows: [{ name: "day", days: "mon-fri", opensAt: "09:00", closesAt: "17:00", targetDeployment: "scorer-gpu" }],
  exceptions: [
    { name: "Good Friday", dates: ["2027-03-26", "2028-04-14", "2029-03-30"], targetDeployment: "scorer-cpu" },
  ],
};

new mlsched.EndpointSchedule("scoring", { workspace, endpoint: "score", ...routing });

new mlsched.DeploymentSchedule("gpu", {
  workspace,
  deployment: "scorer-gpu",
  ...scaleWithTraffic(routing, { deployment: "scorer-gpu", replicas: 2, warmUp: "15m" }),
});

new mlsched.OnDemandConfig("explainer", { workspace, deployment: "explainer", idleTimeout: "15m" });
