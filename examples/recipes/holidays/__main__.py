import json
from pathlib import Path

import pulumi_mlsched as mlsched

timezone = "Europe/Berlin"
day = mlsched.EndpointScheduleWindowArgs(
    name="day", days="mon-fri", opens_at="09:00", closes_at="17:00", target_deployment="scorer-gpu",
)
dates = list(json.loads(Path("holidays.json").read_bytes()))
holidays = mlsched.EndpointScheduleExceptionArgs(name="holidays", dates=dates, target_deployment="scorer-cpu")

mlsched.EndpointSchedule(
    "scoring", workspace="fraud", endpoint="score",
    timezone=timezone, default_target="scorer-cpu", windows=[day], exceptions=[holidays],
)

gpu = mlsched.scale_with_traffic_output(
    deployment="scorer-gpu", replicas=2, warm_up="15m",
    timezone=timezone, default_target="scorer-cpu", windows=[day], exceptions=[holidays],
)
mlsched.DeploymentSchedule(
    "gpu", workspace="fraud", deployment="scorer-gpu", windows=gpu.windows, exceptions=gpu.exceptions,
)
