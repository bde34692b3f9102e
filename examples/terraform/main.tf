terraform {
  required_providers {
    mlsched = {
      source = "terraform.local/mlsched/mlsched"
    }
  }
}

locals {
  workspace = "fraud"
  timezone  = "Europe/Berlin"
}

# Traffic goes to the GPU on weekdays from 09:00 to 17:00, and to the CPU at all other times.
resource "mlsched_endpoint_schedule" "scoring" {
  workspace      = local.workspace
  endpoint       = "score"
  default_target = "scorer-cpu"
  timezone       = local.timezone

  window {
    name              = "day"
    days              = "mon-fri"
    opens_at          = "09:00"
    closes_at         = "17:00"
    target_deployment = "scorer-gpu"
  }
}

# The GPU starts 15 minutes before its traffic arrives, and stops after the traffic leaves.
# "off" is always open. While "serving" is open too, the higher count applies.
resource "mlsched_deployment_schedule" "gpu" {
  workspace  = local.workspace
  deployment = "scorer-gpu"

  window {
    name             = "serving"
    days             = "mon-fri"
    opens_at         = "08:45"
    closes_at        = "17:05"
    timezone         = local.timezone
    desired_replicas = 2
  }

  window {
    name             = "off"
    days             = "daily"
    opens_at         = "00:00"
    closes_at        = "24:00"
    desired_replicas = 0
  }
}

# This model scales to zero after 15 idle minutes. The next request starts it again.
resource "mlsched_on_demand_config" "explainer" {
  workspace    = local.workspace
  deployment   = "explainer"
  idle_timeout = "15m"
}
