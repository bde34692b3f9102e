# The image is not a real model server: it only replies with its pod's name.
apiVersion: apps/v1
kind: Deployment
metadata: { name: scorer-cpu }
spec:
  replicas: 2
  selector: { matchLabels: { app: scorer-cpu } }
  template:
    metadata: { labels: { app: scorer-cpu } }
    spec:
      containers:
        - { name: model, image: traefik/whoami, args: [--port=8080], ports: [{ name: http, containerPort: 8080 }] }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: scorer-gpu }
spec:
  replicas: 2
  selector: { matchLabels: { app: scorer-gpu } }
  template:
    metadata: { labels: { app: scorer-gpu } }
    spec:
      containers:
        - { name: model, image: traefik/whoami, args: [--port=8080], ports: [{ name: http, containerPort: 8080 }] }
---
# The endpoint. mlsched sets its selector and its annotations. Flux keeps both, because this file has neither.
apiVersion: v1
kind: Service
metadata: { name: score }
spec:
  ports: [{ name: http, port: 80, targetPort: http }]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: score }
spec:
  parentRefs: [{ namespace: default, name: gateway }] # your Gateway
  hostnames: [score.fraud.example.com]
  rules:
    - backendRefs: [{ name: score, port: 80 }]
