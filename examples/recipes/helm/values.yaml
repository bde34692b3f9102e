# Not a real model server: it only replies with its pod's name.
image: traefik/whoami
models:
  scorer-cpu: { replicas: 2 }
  scorer-gpu: {} # It has a schedule, so it has no count here.
