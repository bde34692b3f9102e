# `terraform test` runs this file. With a mocked provider it needs no server, and cannot write to one.
# The inputs are still checked, so a misspelt key or a bad time fails the test.
mock_provider "mlsched" {}

run "the_gpu_follows_its_traffic" {
  assert {
    condition     = mlsched_endpoint_schedule.scoring.windows[0].target_deployment == mlsched_deployment_schedule.gpu.deployment
    error_message = "The traffic must go to the deployment that the schedule starts."
  }

  assert {
    condition     = data.mlsched_scale_with_traffic.gpu.windows == mlsched_endpoint_schedule.scoring.windows
    error_message = "The GPU must follow all of the endpoint's windows."
  }
}
