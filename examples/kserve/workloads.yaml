# The model that index.ts schedules.
apiVersion: v1
kind: Namespace
metadata: { name: models }
---
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  namespace: models
  name: chat
  annotations:
    # KServe runs a plain Deployment, and leaves its count to mlsched.
    serving.kserve.io/deploymentMode: Standard
    serving.kserve.io/autoscalerClass: external
spec:
  predictor:
    containers:
      - name: kserve-container
        image: vllm/vllm-openai
        args: [--model=Qwen/Qwen2.5-1.5B-Instruct, --served-model-name=chat, --port=8080]
        ports: [{ containerPort: 8080 }]
        resources:
          requests: { cpu: 2, memory: 16Gi }
          limits: { cpu: 4, memory: 16Gi, nvidia.com/gpu: 1 }
