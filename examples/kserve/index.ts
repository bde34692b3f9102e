import * as mlsched from "mlsched";

// 3 replicas in office hours, and 1 at other times.
new mlsched.DeploymentSchedule("chat", {
  namespace: "models",
  deployment: "chat",
  workloadKind: "InferenceService",
  replicas: 1,
  timezone: "Europe/Berlin",
  windows: [{ name: "office", days: "mon-fri", opensAt: "07:45", closesAt: "19:00", desiredReplicas: 3 }],
});
