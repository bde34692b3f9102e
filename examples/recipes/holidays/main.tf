locals {
  timezone = "Europe/Berlin"
  dates    = keys(jsondecode(file("${path.module}/holidays.json")))
  routing  = [{ name = "day", days = "mon-fri", opens_at = "09:00", closes_at = "17:00", target_deployment = "scorer-gpu" }]
  holidays = [{ name = "holidays", dates = local.dates, target_deployment = "scorer-cpu" }]
}

resource "mlsched_endpoint_schedule" "scoring" {
  workspace      = "fraud"
  endpoint       = "score"
  timezone       = local.timezone
  default_target = "scorer-cpu"
  windows        = local.routing
  exceptions     = local.holidays
}

data "mlsched_scale_with_traffic" "gpu" {
  deployment     = "scorer-gpu"
  replicas       = 2
  warm_up        = "15m"
  timezone       = local.timezone
  default_target = "scorer-cpu"
  windows        = local.routing
  exceptions     = local.holidays
}

resource "mlsched_deployment_schedule" "gpu" {
  workspace  = "fraud"
  deployment = "scorer-gpu"
  windows    = data.mlsched_scale_with_traffic.gpu.scaling_windows
  exceptions = data.mlsched_scale_with_traffic.gpu.scaling_exceptions
}
