import pulumi_mlsched as mlsched

teams = [
    # team, endpoint, time zone, opens at, closes at, replicas
    ("europe", "score", "Europe/Berlin", "09:00", "17:00", 2),
    ("us", "score-us", "America/New_York", "09:00", "17:00", 3),
]

windows = []
for team, endpoint, timezone, opens_at, closes_at, replicas in teams:
    day = mlsched.EndpointScheduleWindowArgs(
        name="day", days="mon-fri", opens_at=opens_at, closes_at=closes_at,
        timezone=timezone, target_deployment="scorer-gpu",
    )
    mlsched.EndpointSchedule(team, workspace="fraud", endpoint=endpoint, default_target="scorer-cpu", windows=[day])

    # Window names must be unique in the GPU's schedule, so each name starts with the team.
    needed = mlsched.scale_with_traffic(windows=[day], deployment="scorer-gpu", replicas=replicas, warm_up="15m")
    windows += [{**window, "name": f"{team}-{window.name}"} for window in needed.windows]

mlsched.DeploymentSchedule("gpu", workspace="fraud", deployment="scorer-gpu", windows=windows)
