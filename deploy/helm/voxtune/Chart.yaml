apiVersion: v2
name: voxtune
description: One gRPC API that turns a folder of recordings into a fine-tuned voice model
type: application
version: 0.2.0
appVersion: 0.2.0
# For the sleep action of the orchestrator's preStop hook.
kubeVersion: ">=1.30.0-0"
