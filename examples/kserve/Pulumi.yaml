name: mlsched-kserve
description: A KServe InferenceService with office hours
runtime: nodejs
