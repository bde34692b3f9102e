import pulumi_mlsched as mlsched

deployment = "scorer-gpu-v1"

day = mlsched.EndpointScheduleWindowArgs(
    name="day", days="mon-fri", opens_at="09:00", closes_at="17:00",
    timezone="Europe/Berlin", target_deployment=deployment,
)
mlsched.EndpointSchedule("scoring", workspace="fraud", endpoint="score", default_target="scorer-cpu", windows=[day])

gpu = mlsched.scale_with_traffic_output(windows=[day], deployment=deployment, replicas=2, warm_up="15m")
mlsched.DeploymentSchedule("gpu", workspace="fraud", deployment=deployment, windows=gpu.windows)
