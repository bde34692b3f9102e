name: quickstart
runtime: yaml

variables:
  routing:
    - name: day
      days: mon-fri
      opensAt: "09:00"
      closesAt: "17:00"
      timezone: Europe/Berlin
      targetDeployment: scorer-gpu
  gpuWindows:
    fn::invoke:
      function: mlsched:scaleWithTraffic
      arguments: { windows: "${routing}", deployment: scorer-gpu, replicas: 2, warmUp: 15m }
      return: windows

resources:
  # Traffic goes to the GPU on weekdays from 09:00 to 17:00, and to the CPU at all other times.
  scoring:
    type: mlsched:EndpointSchedule
    properties: { workspace: fraud, endpoint: score, defaultTarget: scorer-cpu, windows: "${routing}" }

  # The GPU starts 15 minutes before its traffic arrives, and stops after the traffic leaves.
  gpu:
    type: mlsched:DeploymentSchedule
    properties: { workspace: fraud, deployment: scorer-gpu, windows: "${gpuWindows}" }

  # This model scales to zero after 15 idle minutes. The next request starts it again.
  explainer:
    type: mlsched:OnDemandConfig
    properties: { workspace: fraud, deployment: explainer, idleTimeout: 15m }
