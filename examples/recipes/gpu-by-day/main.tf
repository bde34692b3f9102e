locals {
  routing = [{
    name     = "day", days = "mon-fri", opens_at = "09:00", closes_at = "17:00"
    timezone = "Europe/Berlin", target_deployment = "scorer-gpu"
  }]
}

resource "mlsched_endpoint_schedule" "scoring" {
  workspace      = "fraud"
  endpoint       = "score"
  default_target = "scorer-cpu"
  windows        = local.routing
}

# The GPU's hours are calculated from the routing. Set warm_up to more than the model needs to load.
data "mlsched_scale_with_traffic" "gpu" {
  windows    = local.routing
  deployment = "scorer-gpu"
  replicas   = 2
  warm_up    = "15m"
}

resource "mlsched_deployment_schedule" "gpu" {
  workspace  = "fraud"
  deployment = "scorer-gpu"
  windows    = data.mlsched_scale_with_traffic.gpu.scaling_windows
}
