apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  namespace: fraud
  name: score
  labels:
    mlsched/endpoint-schedule: "true"
  annotations:
    mlsched/endpoint-schedule: '{"version":2,"enabled":false,"windows":[],"matches":[{"path":{"type":"PathPrefix","value":"/"}}],"original":{"backendRefs":[{"group":"","kind":"Service","weight":1,"name":"legacy","port":80}]},"backends":[{"deployment":"spare","service":"spare","port":80}],"modified":"2026-03-02T12:00:00Z","onlyOverride":true,"override":{"from":29540880,"to":29541000,"reason":"INC-412","target":"spare"}}'
    mlsched/endpoint-status: '{"version":2,"target":"spare","override":"INC-412","backendRefs":[{"group":"","kind":"Service","weight":1,"name":"spare","port":80}]}'
spec:
  rules:
    - matches: [{ path: { type: PathPrefix, value: / } }]
      backendRefs: [{ group: "", kind: Service, name: spare, port: 80, weight: 1 }]
