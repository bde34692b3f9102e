import pulumi_mlsched as mlsched

day = mlsched.EndpointScheduleWindowArgs(
    name="day", days="mon-fri", opens_at="09:00", closes_at="17:00",
    timezone="Europe/Berlin", target_deployment="scorer-gpu",
)
mlsched.EndpointSchedule("scoring", workspace="fraud", endpoint="score", default_target="scorer-cpu", windows=[day])

# The GPU's hours are calculated from the routing. Set warm_up to more than the model needs to load.
gpu = mlsched.scale_with_traffic_output(windows=[day], deployment="scorer-gpu", replicas=2, warm_up="15m")
mlsched.DeploymentSchedule("gpu", workspace="fraud", deployment="scorer-gpu", windows=gpu.windows)
