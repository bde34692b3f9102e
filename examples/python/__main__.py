import pulumi_mlsched as mlsched

day = mlsched.EndpointScheduleWindowArgs(
    name="day", days="mon-fri", opens_at="09:00", closes_at="17:00",
    timezone="Europe/Berlin", target_deployment="scorer-gpu",
)

# Traffic goes to the GPU on weekdays from 09:00 to 17:00, and to the CPU at all other times.
mlsched.EndpointSchedule("scoring", workspace="fraud", endpoint="score", default_target="scorer-cpu", windows=[day])

# The GPU starts 15 minutes before its traffic arrives, and stops after the traffic leaves.
gpu = mlsched.scale_with_traffic_output(windows=[day], deployment="scorer-gpu", replicas=2, warm_up="15m")
mlsched.DeploymentSchedule("gpu", workspace="fraud", deployment="scorer-gpu", windows=gpu.windows)

# This model scales to zero after 15 idle minutes. The next request starts it again.
mlsched.OnDemandConfig("explainer", workspace="fraud", deployment="explainer", idle_timeout="15m")
