data "mlsched_scale_with_traffic" "gpu" {
  deployment = "scorer-gpu"
  replicas   = 2
  warm_up    = "15m"
  timezone   = "Europe/Berlin"
  windows    = [{ name = "day", days = "mon-fri", opens_at = "09:00", closes_at = "17:00", target_deployment = "scorer-gpu" }]
  exceptions = [{ name = "holidays", dates = ["2027-03-26", "2027-12-24..2027-12-26"], target_deployment = "scorer-cpu" }]
}

resource "mlsched_endpoint_schedule" "scoring" {
  workspace      = "fraud"
  endpoint       = "score"
  default_target = "scorer-cpu"
  timezone       = data.mlsched_scale_with_traffic.gpu.timezone
  windows        = data.mlsched_scale_with_traffic.gpu.windows
  exceptions     = data.mlsched_scale_with_traffic.gpu.exceptions
}

resource "mlsched_deployment_schedule" "gpu" {
  workspace  = "fraud"
  deployment = data.mlsched_scale_with_traffic.gpu.deployment
  windows    = data.mlsched_scale_with_traffic.gpu.scaling_windows
  exceptions = data.mlsched_scale_with_traffic.gpu.scaling_exceptions
}
