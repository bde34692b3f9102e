apiVersion: v2
name: scorer
description: Two models and their endpoint, for a schedule to scale and route
version: 1.0.0
