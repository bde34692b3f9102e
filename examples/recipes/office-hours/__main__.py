import pulumi_mlsched as mlsched

mlsched.DeploymentSchedule(
    "explainer",
    workspace="fraud",
    deployment="explainer",
    timezone="Europe/Berlin",
    default_replicas=0,
    # It starts 15 minutes early, so that the model is loaded by 08:00.
    windows=[{"name": "office", "days": "mon-fri", "opens_at": "07:45", "closes_at": "18:00", "desired_replicas": 3}],
)
