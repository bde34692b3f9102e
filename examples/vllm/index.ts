import * as pulumi from "@pulumi/pulumi";
import * as mlsched from "mlsched";

// A Prometheus that scrapes the pods' /metrics.
const serverAddress = new pulumi.Config().get("prometheus") ?? "http://prometheus.monitoring:9090";

// 2 to 8 replicas in office hours, and 1 to 3 at other times. Within that range, one replica for 5 waiting requests.
// The floor is never 0, because a model with no pods reports no queue.
new mlsched.DeploymentSchedule("llm", {
  namespace: "vllm",
  deployment: "llm",
  replicas: 1,
  timezone: "Europe/Berlin",
  autoscaling: {
    maxReplicas: 3,
    triggers: [
      {
        type: "prometheus",
        metadata: { serverAddress, query: 'sum(vllm:num_requests_waiting{model_name="qwen"})', threshold: "5" },
      },
    ],
  },
  // It opens at 07:45, so that the second replica has loaded its weights by 08:00.
  windows: [
    { name: "office", days: "mon-fri", opensAt: "07:45", closesAt: "19:00", desiredReplicas: 2, maxReplicas: 8 },
  ],
});
