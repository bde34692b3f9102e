# The deployments and endpoints that the recipes use. To try one, run `mlsched sandbox --fleet fleet.yaml`.
settings: { startupSeconds: 600 } # A model takes 10 minutes to load.
workspaces:
  - name: fraud
    deployments:
      - { name: explainer, replicas: 1 }
      - { name: scorer-cpu, replicas: 2 }
      - { name: scorer-gpu, replicas: 2, gpus: 1 }
      - { name: scorer-gpu-v1, replicas: 0, gpus: 1 }
      - { name: scorer-gpu-v2, replicas: 0, gpus: 1 }
    endpoints:
      - { name: score, target: scorer-cpu }
      - { name: score-us, target: scorer-cpu }
