locals {
  teams = {
    europe = { endpoint = "score", timezone = "Europe/Berlin", opens_at = "09:00", closes_at = "17:00", replicas = 2 }
    us     = { endpoint = "score-us", timezone = "America/New_York", opens_at = "09:00", closes_at = "17:00", replicas = 3 }
  }
  routing = {
    for name, team in local.teams : name => [{
      name     = "day", days = "mon-fri", opens_at = team.opens_at, closes_at = team.closes_at
      timezone = team.timezone, target_deployment = "scorer-gpu"
    }]
  }
}

resource "mlsched_endpoint_schedule" "team" {
  for_each       = local.teams
  workspace      = "fraud"
  endpoint       = each.value.endpoint
  default_target = "scorer-cpu"
  windows        = local.routing[each.key]
}

data "mlsched_scale_with_traffic" "team" {
  for_each   = local.teams
  windows    = local.routing[each.key]
  deployment = "scorer-gpu"
  replicas   = each.value.replicas
  warm_up    = "15m"
}

resource "mlsched_deployment_schedule" "gpu" {
  workspace  = "fraud"
  deployment = "scorer-gpu"

  # Window names must be unique in the GPU's schedule, so each name starts with the team.
  windows = flatten([
    for team, needed in data.mlsched_scale_with_traffic.team : [
      for window in needed.scaling_windows : merge(window, { name = "${team}-${window.name}" })
    ]
  ])
}
