locals {
  deployment = "scorer-gpu-v1"

  routing = [{
    name     = "day", days = "mon-fri", opens_at = "09:00", closes_at = "17:00"
    timezone = "Europe/Berlin", target_deployment = local.deployment
  }]
}

resource "mlsched_endpoint_schedule" "scoring" {
  workspace      = "fraud"
  endpoint       = "score"
  default_target = "scorer-cpu"
  windows        = local.routing
}

data "mlsched_scale_with_traffic" "gpu" {
  windows    = local.routing
  deployment = local.deployment
  replicas   = 2
  warm_up    = "15m"
}

resource "mlsched_deployment_schedule" "gpu" {
  workspace  = "fraud"
  deployment = local.deployment
  windows    = data.mlsched_scale_with_traffic.gpu.scaling_windows
}
