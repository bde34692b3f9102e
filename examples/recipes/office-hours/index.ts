import * as mlsched from "mlsched";

new mlsched.DeploymentSchedule("explainer", {
  workspace: "fraud",
  deployment: "explainer",
  timezone: "Europe/Berlin",
  defaultReplicas: 0,
  // It starts 15 minutes early, so that the model is loaded by 08:00.
  windows: [{ name: "office", days: "mon-fri", opensAt: "07:45", closesAt: "18:00", desiredReplicas: 3 }],
});
