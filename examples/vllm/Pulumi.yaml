name: mlsched-vllm
description: vLLM behind a queue-length autoscaler, with office hours
runtime: nodejs
