import * as mlsched from "mlsched";
import { scaleWithTraffic } from "mlsched/core";

const workspace = "fraud";
const gpu = "scorer-gpu";
const teams = [
  { team: "europe", endpoint: "score", timezone: "Europe/Berlin", opensAt: "09:00", closesAt: "17:00", replicas: 2 },
  { team: "us", endpoint: "score-us", timezone: "America/New_York", opensAt: "09:00", closesAt: "17:00", replicas: 3 },
];

const windows = [];
for (const { team, endpoint, replicas, ...hours } of teams) {
  const routing = [{ name: "day", days: "mon-fri", ...hours, targetDeployment: gpu }];
  new mlsched.EndpointSchedule(team, { workspace, endpoint, defaultTarget: "scorer-cpu", windows: routing });

  // Window names must be unique in the GPU's schedule, so each name starts with the team.
  const needed = scaleWithTraffic(routing, { deployment: gpu, replicas, warmUp: "15m" });
  windows.push(...needed.map((window) => ({ ...window, name: `${team}-${window.name}` })));
}

new mlsched.DeploymentSchedule("gpu", { workspace, deployment: gpu, windows });
