terraform {
  required_providers {
    mlsched = {
      source = "terraform.local/mlsched/mlsched"
    }
  }
}

locals {
  day = {
    name              = "day"
    days              = "mon-fri"
    opens_at          = "09:00"
    closes_at         = "17:00"
    timezone          = "Europe/Berlin"
    target_deployment = "scorer-gpu"
  }
}

# Traffic goes to the GPU on weekdays from 09:00 to 17:00, and to the CPU at all other times.
resource "mlsched_endpoint_schedule" "scoring" {
  workspace      = "fraud"
  endpoint       = "score"
  default_target = "scorer-cpu"
  windows        = [local.day]
}

# The GPU starts 15 minutes before its traffic arrives, and stops after the traffic leaves.
data "mlsched_scale_with_traffic" "gpu" {
  deployment = "scorer-gpu"
  replicas   = 2
  warm_up    = "15m"
  windows    = [local.day]
}

resource "mlsched_deployment_schedule" "gpu" {
  workspace  = "fraud"
  deployment = "scorer-gpu"
  windows    = data.mlsched_scale_with_traffic.gpu.scaling_windows
}

# This model scales to zero after 15 idle minutes. The next request starts it again.
resource "mlsched_on_demand_config" "explainer" {
  workspace    = "fraud"
  deployment   = "explainer"
  idle_timeout = "15m"
}
