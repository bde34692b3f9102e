apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  namespace: fraud
  name: score
  labels:
    mlsched/endpoint-schedule: "true"
  annotations:
    mlsched/endpoint-schedule: '{"version":2,"enabled":true,"windows":[],"exceptions":[{"name":"launch","opensAt":"2026-03-05 22:00","closesAt":"2026-03-06 06:00","timezone":"Europe/Berlin","target":"cpu"},{"name":"easter","dates":["2026-04-03","2026-04-05..2026-04-06"],"timezone":"Europe/Berlin","target":"gpu"}],"defaultTarget":"cpu","matches":[{"path":{"type":"PathPrefix","value":"/"}}],"backends":[{"deployment":"cpu","service":"cpu","port":80},{"deployment":"gpu","service":"gpu","port":80},{"deployment":"spare","service":"spare","port":80}],"modified":"2026-03-02T07:00:00Z","override":{"from":29540880,"to":29541000,"reason":"INC-412","target":"spare"}}'
    mlsched/endpoint-status: '{"version":2,"target":"gpu","activeWindow":"easter","backendRefs":[{"group":"","kind":"Service","weight":1,"name":"keda-add-ons-http-interceptor-proxy","port":8080,"namespace":"keda"}],"wakeHeader":"fraud.gpu"}'
spec:
  rules:
    - matches: [{ path: { type: PathPrefix, value: / } }]
      filters:
        - type: RequestHeaderModifier
          requestHeaderModifier:
            set: [{ name: team, value: a }, { name: x-wake-target, value: fraud.gpu }]
      backendRefs:
        - {
            group: "",
            kind: Service,
            namespace: keda,
            name: keda-add-ons-http-interceptor-proxy,
            port: 8080,
            weight: 1,
          }
