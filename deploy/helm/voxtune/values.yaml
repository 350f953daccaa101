# ../example-values.yaml is a whole installation, and docs/deployment.md explains it.

image:
  # Required. Images are REPOSITORY:TAG-SERVICE-TORCH, as in voxtune:0.2.0-rvc-cu130.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# The chart makes no Secret. Each of these names one that exists, and a key in it.
secrets:
  # JSON: {"PROJECT": ["KEY", ...]}. A change needs no restart. docs/teams.md adds scopes and expiry.
  apiKeys: {name: voxtune, key: api-keys}
  serviceKey: {name: voxtune, key: service-key}
  # postgresql://...
  databaseUrl: {name: voxtune, key: database-url}
  # A Hugging Face token for the trainers, if a name is given.
  hubToken: {name: "", key: hub-token}
  # If a name is given, JSON: {"NAME": {"url": ..., "secret": ..., "projects": [...]}}
  webhooks: {name: "", key: webhooks}

# Shares and quotas by project. "*" stands for what a project does not set.
#   "*": {share: 1, maxDevices: 4, maxQueuedJobs: 100, maxStoredGiB: 500, maxInferenceCalls: 8}
projects: {}

store:
  # Required: s3://BUCKET/PREFIX
  url: ""
  region: ""
  # For a server other than AWS's.
  endpoint: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Leave it empty to use the service account's identity.
  credentialsSecret: ""

# Used by the pods that reach the store. No pod calls Kubernetes' API, or gets a token for it.
serviceAccount:
  create: true
  name: ""
  annotations: {}

tls:
  # A Secret with tls.crt, tls.key and ca.crt. With it, the API and all calls between services use TLS.
  secretName: ""
  # A name in the certificate, which the services expect of each other. Default: SERVICE.NAMESPACE.svc of the API.
  name: ""

# The API's Service.
service:
  type: ClusterIP
  port: 50051
  annotations: {}

# These four and every pool also take: image, env, podLabels, podAnnotations, nodeSelector, tolerations, affinity,
# topologySpreadConstraints, priorityClassName, runtimeClassName, volumes and volumeMounts.
orchestrator:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
hardware:
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}
datasets:
  replicas: 1
  resources:
    requests: {cpu: "2", memory: 1Gi}
    limits: {cpu: "2", memory: 4Gi}
# The API over HTTP.
gateway:
  enabled: false
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 192Mi}
    limits: {memory: 512Mi}
  # Those whose pages may call it, such as https://app.example.com.
  corsOrigins: []
  # The largest recording in a form or a POST. It waits on the pod's disk.
  maxFormMiB: 1024
  service:
    type: ClusterIP
    port: 8080
    annotations: {}
  # Made if a host is given.
  ingress:
    host: ""
    className: ""
    tlsSecret: ""
    annotations: {}

# Trainer workers by pool name; at least one pool is required. A pool is one trainer on one kind of device:
#   rvc-t4:
#     trainer: rvc
#     gpu: {name: Tesla T4, vramGiB: 15, capability: "7.5"}   # Leave it out for a pool of CPUs.
#     scaleFromZero: {maxWorkers: 8, idleSeconds: 300}        # Needs KEDA. Otherwise give `replicas`.
# To offer cleaning, add a pool with `trainer: cleaner`.
pools: {}

# What a pool has unless it says otherwise. A pool's value replaces the one here whole.
poolDefaults:
  replicas: 1
  # For each worker of a pool with a `gpu`.
  gpus: 1
  gpuResource: nvidia.com/gpu
  # cpu, cu126, cu128 or cu130. Default: cpu without a GPU, cu126 below capability 7.5, else cu130.
  torch: ""
  cpus: 4
  memoryGiB: 16
  # /dev/shm. What is used of it counts towards memoryGiB.
  sharedMemoryGiB: 4
  # The node's disk that a worker asks for: datasets, features, checkpoints being written, and bases.
  diskGiB: 50

# How long a stopping worker may take to save checkpoints. Its pod gets 15 s more.
stopGraceSeconds: 105

models:
  # A ReadWriteMany claim where the trainers keep the bases that they download. Without it each pod downloads its own.
  cacheClaim: ""
  # A claim that holds published weights as OWNER/REPOSITORY/FILES, or installations of the original tools.
  offlineClaim: ""
  # A mirror of the hub. It is sent the hub token.
  endpoint: ""
  # An http:// or socks5:// proxy for the trainers. Calls to the store take an http:// one too, unless `noProxy` has its host.
  proxy: ""
  noProxy: []
  # Never ask the hub, so that a job whose weights are missing fails at once.
  offline: false

# Runs `voxtune migrate` before an install or upgrade, so that a failed migration replaces no pod.
migration:
  enabled: true

# More variables for every container, as in a pod's `env`.
env: []

# For every pod. Set the ids to null where the cluster assigns them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# A drain takes one orchestrator, one datasets worker and one worker of each fixed pool at a time.
disruptionBudgets:
  enabled: true

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may call the API and the gateway. Empty means anyone, with a key.
  clients: []
  # Peers that may read metrics. They must include Prometheus and KEDA.
  monitoring:
    - namespaceSelector: {}
  # Lets the pods of one trainer reach each other on every TCP port, as a job over several workers must.
  multiWorkerJobs: true
  egress:
    # When on, a pod reaches only DNS, the services that it calls, and those of the rules below that it needs.
    enabled: false
    # Each is a list of NetworkPolicy egress rules.
    database: []
    store: []
    hub: []
    webhooks: []

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
