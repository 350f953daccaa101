# Voxtune on one machine. With VOXTUNE_API_KEY and VOXTUNE_SERVICE_KEY set, here or in a .env file beside this one:
#   docker compose --profile cpu up --build     trainers on the CPU
#   docker compose --profile gpu up --build     trainers on every NVIDIA GPU
name: voxtune

x-environment: &environment
  VOXTUNE_LISTEN: 0.0.0.0:50051
  VOXTUNE_PROBE_LISTEN: 127.0.0.1:50050
  VOXTUNE_METRICS_LISTEN: 0.0.0.0:9464
  VOXTUNE_ORCHESTRATOR_ADDRESS: orchestrator:50051
  VOXTUNE_HARDWARE_ADDRESS: hardware:50051
  VOXTUNE_SERVICE_KEY: ${VOXTUNE_SERVICE_KEY:?make one with openssl rand -hex 32}
  VOXTUNE_STOP_GRACE_SECONDS: "105"
  # The containers share one CPU, so they must report it as one device.
  VOXTUNE_HOST_NAME: compose

# For the trainers, and for the hardware service, whose checks try the hub. One with no value is passed on if it is set.
x-hub-environment: &hub-environment
  <<: *environment
  HF_ENDPOINT:
  HF_HUB_OFFLINE:
  HF_HUB_DOWNLOAD_TIMEOUT:
  HTTP_PROXY:
  HTTPS_PROXY:
  ALL_PROXY:
  NO_PROXY:
  VOXTUNE_MODELS_DIR: ${VOXTUNE_MODELS_DIR:+/mnt/models}

x-trainer-environment: &trainer-environment
  <<: *hub-environment
  HF_TOKEN:

# VOXTUNE_MODELS_DIR is an absolute path on this machine. Without it, an empty volume takes its place.
x-models: &models "${VOXTUNE_MODELS_DIR:-no-models}:/mnt/models:ro"

x-service: &service
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # /tmp takes long recordings and converted models, so it is on disk, not a tmpfs.
  volumes: [/tmp, "workers:/var/lib/voxtune", "store:/var/lib/voxtune/store"]
  healthcheck:
    test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 50050), 3)"]
    interval: 10s
    start_period: 60s

x-worker: &worker
  <<: *service
  stop_grace_period: 120s
  # So they also stop first, while the orchestrator can still record their checkpoints.
  depends_on:
    orchestrator: {condition: service_healthy}
    hardware: {condition: service_healthy}

x-cpu-trainer: &cpu-trainer
  <<: *worker
  profiles: [cpu]
  shm_size: 4gb
  volumes: [/tmp, "workers:/var/lib/voxtune", "store:/var/lib/voxtune/store", *models]

x-gpu-trainer: &gpu-trainer
  <<: *cpu-trainer
  profiles: [gpu]
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: all, capabilities: [gpu]}

services:
  orchestrator:
    <<: *service
    image: voxtune:local-orchestrator-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: orchestrator}}
    command: [serve, orchestrator]
    environment:
      <<: *environment
      VOXTUNE_API_KEYS: '{"default": ["${VOXTUNE_API_KEY:?make one with openssl rand -hex 32}"]}'
    volumes: [/tmp, "database:/var/lib/voxtune", "store:/var/lib/voxtune/store"]
    # There is no TLS here, so the port stays on this machine.
    ports: ["127.0.0.1:${VOXTUNE_PORT:-50051}:50051"]

  gateway:
    <<: *service
    image: voxtune:local-gateway-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: gateway}}
    command: [serve, gateway]
    environment:
      VOXTUNE_HTTP_LISTEN: 0.0.0.0:8080
      VOXTUNE_METRICS_LISTEN: 0.0.0.0:9464
      VOXTUNE_ORCHESTRATOR_ADDRESS: orchestrator:50051
      VOXTUNE_CORS_ORIGINS:
    volumes: [/tmp, /var/lib/voxtune]
    ports: ["127.0.0.1:${VOXTUNE_HTTP_PORT:-8080}:8080"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8080), 3)"]
      interval: 10s
      start_period: 60s

  hardware:
    <<: *service
    image: voxtune:local-hardware-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: hardware}}
    command: [serve, hardware]
    environment: *hub-environment
    volumes: [/tmp, /var/lib/voxtune, *models]

  datasets:
    <<: *worker
    image: voxtune:local-datasets-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: datasets}}
    command: [serve, datasets]
    environment: {<<: *environment, VOXTUNE_ADVERTISE_ADDRESS: "datasets:50051"}

  # `make protos` writes these, from the Settings.trainer oneof and the template in tools/deploy_files.py.
  # BEGIN trainers
  f5:
    <<: *cpu-trainer
    image: voxtune:local-f5-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: f5}}
    command: [serve, f5]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "f5:50051"}

  f5-gpu:
    <<: *gpu-trainer
    image: voxtune:local-f5-${VOXTUNE_TORCH:-cu130}
    build: {context: ../.., dockerfile: Dockerfile.cuda, args: {SERVICE: f5, TORCH: "${VOXTUNE_TORCH:-cu130}"}}
    command: [serve, f5]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "f5-gpu:50051"}

  rvc:
    <<: *cpu-trainer
    image: voxtune:local-rvc-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: rvc}}
    command: [serve, rvc]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "rvc:50051"}

  rvc-gpu:
    <<: *gpu-trainer
    image: voxtune:local-rvc-${VOXTUNE_TORCH:-cu130}
    build: {context: ../.., dockerfile: Dockerfile.cuda, args: {SERVICE: rvc, TORCH: "${VOXTUNE_TORCH:-cu130}"}}
    command: [serve, rvc]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "rvc-gpu:50051"}

  funasr:
    <<: *cpu-trainer
    image: voxtune:local-funasr-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: funasr}}
    command: [serve, funasr]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "funasr:50051"}

  funasr-gpu:
    <<: *gpu-trainer
    image: voxtune:local-funasr-${VOXTUNE_TORCH:-cu130}
    build: {context: ../.., dockerfile: Dockerfile.cuda, args: {SERVICE: funasr, TORCH: "${VOXTUNE_TORCH:-cu130}"}}
    command: [serve, funasr]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "funasr-gpu:50051"}

  sovits:
    <<: *cpu-trainer
    image: voxtune:local-sovits-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: sovits}}
    command: [serve, sovits]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "sovits:50051"}

  sovits-gpu:
    <<: *gpu-trainer
    image: voxtune:local-sovits-${VOXTUNE_TORCH:-cu130}
    build: {context: ../.., dockerfile: Dockerfile.cuda, args: {SERVICE: sovits, TORCH: "${VOXTUNE_TORCH:-cu130}"}}
    command: [serve, sovits]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "sovits-gpu:50051"}

  cleaner:
    <<: *cpu-trainer
    image: voxtune:local-cleaner-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: cleaner}}
    command: [serve, cleaner]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "cleaner:50051"}

  cleaner-gpu:
    <<: *gpu-trainer
    image: voxtune:local-cleaner-${VOXTUNE_TORCH:-cu130}
    build: {context: ../.., dockerfile: Dockerfile.cuda, args: {SERVICE: cleaner, TORCH: "${VOXTUNE_TORCH:-cu130}"}}
    command: [serve, cleaner]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "cleaner-gpu:50051"}
  # END trainers

volumes:
  database:
  store:
  # Caches of bases, datasets and features. Removing it loses nothing.
  workers:
  no-models:
