# helm install voxtune deploy/helm/voxtune --namespace voxtune --values deploy/helm/example-values.yaml
image:
  repository: registry.example.com/voxtune

store:
  url: s3://example-bucket/voxtune
  region: eu-west-1
  credentialsSecret: voxtune-store

tls:
  secretName: voxtune-tls

models:
  cacheClaim: voxtune-models

gateway:
  enabled: true
  ingress: {host: voxtune.example.com, className: traefik, tlsSecret: voxtune-public-tls}

projects:
  "*": {share: 1, maxQueuedJobs: 200, maxStoredGiB: 500, maxInferenceCalls: 8}
  research: {share: 2}

pools:
  # Always up, so that transcription never waits for a node.
  funasr-cpu:
    trainer: funasr
    replicas: 1
  cleaner-cpu:
    trainer: cleaner
    memoryGiB: 8
  rvc-t4:
    trainer: rvc
    gpu: {name: Tesla T4, vramGiB: 15, capability: "7.5"}
    nodeSelector: {nvidia.com/gpu.product: Tesla-T4}
    scaleFromZero: {maxWorkers: 8}
  sovits-v100:
    trainer: sovits
    gpu: {name: Tesla V100-SXM2-16GB, vramGiB: 16, capability: "7.0"}
    nodeSelector: {nvidia.com/gpu.product: Tesla-V100-SXM2-16GB}
    replicas: 2
  f5-a100:
    trainer: f5
    gpu: {name: NVIDIA A100-SXM4-80GB, vramGiB: 80, capability: "8.0"}
    gpus: 4
    cpus: 32
    memoryGiB: 128
    sharedMemoryGiB: 16
    diskGiB: 200
    nodeSelector: {nvidia.com/gpu.product: NVIDIA-A100-SXM4-80GB}
    scaleFromZero: {maxWorkers: 2, idleSeconds: 120}

serviceMonitor:
  enabled: true
