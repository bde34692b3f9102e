{{- range $name, $model := .Values.models }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  {{- if hasKey $model "replicas" }}
  replicas: {{ $model.replicas }}
  {{- end }}
  selector:
    matchLabels:
      app: {{ $name }}
  template:
    metadata:
      labels:
        app: {{ $name }}
    spec:
      containers:
        - name: model
          image: {{ $.Values.image }}
          args: [--port=8080]
          ports: [{ name: http, containerPort: 8080 }]
{{- end }}
