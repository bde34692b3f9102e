# The endpoint. mlsched sets its selector and its annotations. An upgrade keeps both, because the chart has neither.
apiVersion: v1
kind: Service
metadata: { name: score }
spec:
  ports: [{ name: http, port: 80, targetPort: http }]
---
# The route never changes with the schedule, so it stays the chart's.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: { name: score }
spec:
  parentRefs: [{ namespace: default, name: gateway }] # your Gateway
  hostnames: ["score.{{ .Release.Namespace }}.example.com"]
  rules:
    - backendRefs: [{ name: score, port: 80 }]
