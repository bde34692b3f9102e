# The model that index.ts schedules. It has no `replicas`, so that applying this file again keeps the count.
apiVersion: v1
kind: Namespace
metadata: { name: vllm }
---
apiVersion: apps/v1
kind: Deployment
metadata: { namespace: vllm, name: llm }
spec:
  selector: { matchLabels: { app: llm } }
  template:
    metadata:
      labels: { app: llm }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8000" }
    spec:
      containers:
        - name: vllm
          image: vllm/vllm-openai
          args: [--model=Qwen/Qwen2.5-1.5B-Instruct, --served-model-name=qwen]
          ports: [{ containerPort: 8000 }]
          readinessProbe: { httpGet: { path: /health, port: 8000 } }
          resources: { limits: { nvidia.com/gpu: 1 } }
---
apiVersion: v1
kind: Service
metadata: { namespace: vllm, name: llm }
spec:
  selector: { app: llm }
  ports: [{ port: 80, targetPort: 8000 }]
