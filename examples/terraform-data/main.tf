# What the server holds now, whoever wrote it.

data "mlsched_deployment_schedule" "gpu" {
  workspace  = "fraud"
  deployment = "scorer-gpu"
}

data "mlsched_endpoint_schedule" "score" {
  workspace = "fraud"
  endpoint  = "score"
}

data "mlsched_on_demand_config" "explainer" {
  workspace  = "fraud"
  deployment = "explainer"
}

data "mlsched_schedule_presets" "all" {}
