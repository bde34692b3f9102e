# Sample data for the sandbox. To use it, run `mlsched sandbox --fleet examples/fleet.yaml`.
version: 1
settings:
  startupSeconds: 20
  maxReplicas: 8
presets:
  - name: office-hours
    windows:
      - { name: office, startCron: "0 8 * * 1-5", endCron: "0 18 * * 1-5", desiredReplicas: 3 }
workspaces:
  - name: search
    deployments:
      - { name: ranker-cpu, replicas: 2 }
      - name: ranker-gpu
        replicas: 0
        gpus: 1
        schedule:
          windows:
            - { name: day, startCron: "50 8 * * 1-5", endCron: "5 17 * * 1-5", timezone: Europe/Berlin, desiredReplicas: 2 }
      - { name: speller, onDemand: { idleTimeout: 15m, coldStartTimeout: 60s } }
      - { name: ranker-trial, kind: split, replicas: [2, 1] }
      - { name: ranker-next, kind: shadow, paused: true }
      - { name: summarizer, kind: external }
    endpoints:
      - name: rank
        target: ranker-cpu
        schedule:
          windows:
            - { name: day, startCron: "0 9 * * 1-5", endCron: "0 17 * * 1-5", timezone: Europe/Berlin, target: ranker-gpu }
