# Extracts s3://tcpn/inbox into s3://tcpn/results on a schedule. Run ./make-env first; see docs/deployment.md.
name: tcpn

x-service: &service
  user: "10001:10001"
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-tcpn: &tcpn
  <<: *service
  build: { context: .., dockerfile: infra/Dockerfile }

x-s3-account: &s3-account
  AWS_ACCESS_KEY_ID: ${TCPN_S3_KEY:?run infra/make-env}
  AWS_SECRET_ACCESS_KEY: ${TCPN_S3_SECRET:?run infra/make-env}

x-s3-client: &s3-client
  <<: *s3-account
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"
  MODEL: &registry s3://tcpn/models

# Triton and its clients present the same certificate, and trust no other.
x-triton-client: &triton-client
  <<: *s3-client
  TCPN_TRITON_CA: /tls/triton.pem
  TCPN_TRITON_CERT: /tls/triton.pem

x-triton-certificate: &triton-certificate ["triton-tls:/tls:ro"]

x-ray: &ray
  <<: *tcpn
  shm_size: 1gb
  volumes: *triton-certificate
  environment:
    <<: *triton-client
    RAY_AUTH_TOKEN: &ray-token ${TCPN_RAY_TOKEN:?run infra/make-env}

x-triton: &triton
  <<: *service
  shm_size: 1gb
  volumes: *triton-certificate
  environment: *triton-client
  networks:
    default: { aliases: [triton] }
  depends_on:
    triton-certificate: { condition: service_completed_successfully }
    registry: { condition: service_completed_successfully }

x-probe: &probe
  interval: 5s
  timeout: 30s
  retries: 60

services:
  # Each volume is mounted only where its certificate is needed. SeaweedFS runs as another user, so its file is readable.
  s3-certificate: &certificate
    <<: *tcpn
    restart: on-failure
    command: [python, -c, "from pipeline.stack.certificate import keep_certificate as keep; keep('/tls/s3.pem', 's3', 0o644)"]
    volumes: ["s3-tls:/tls"]

  triton-certificate:
    <<: *certificate
    command: [python, -c, "from pipeline.stack.certificate import keep_certificate as keep; keep('/tls/triton.pem', 'triton')"]
    volumes: ["triton-tls:/tls"]

  s3:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    user: "1000:1000" # The image's own user, who owns /data.
    entrypoint: [weed]
    # Two ports reach beyond the container: S3, which asks for keys, and its gRPC twin, which asks for the certificate.
    command: >-
      server -s3 -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
      -master.peers=none -master.telemetry=false -master.volumeSizeLimitMB=1024 -volume.max=1000
    environment:
      <<: *s3-account
      WEED_JWT_FILER_SIGNING_KEY: ${TCPN_S3_SIGNING_KEY:?run infra/make-env}
      WEED_GRPC_CA: /tls/s3.pem
      WEED_GRPC_MASTER_CERT: /tls/s3.pem
      WEED_GRPC_MASTER_KEY: /tls/s3.pem
      WEED_GRPC_VOLUME_CERT: /tls/s3.pem
      WEED_GRPC_VOLUME_KEY: /tls/s3.pem
      WEED_GRPC_FILER_CERT: /tls/s3.pem
      WEED_GRPC_FILER_KEY: /tls/s3.pem
      WEED_GRPC_S3_CERT: /tls/s3.pem
      WEED_GRPC_S3_KEY: /tls/s3.pem
      WEED_GRPC_CLIENT_CERT: /tls/s3.pem
      WEED_GRPC_CLIENT_KEY: /tls/s3.pem
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["s3:/data", "s3-tls:/tls:ro"]
    depends_on:
      s3-certificate: { condition: service_completed_successfully }
    healthcheck:
      <<: *probe
      test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"]

  bucket:
    <<: *tcpn
    restart: on-failure
    environment: *s3-client
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        if "tcpn" not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]:
            s3.create_bucket(Bucket="tcpn")
    depends_on:
      s3: { condition: service_healthy }

  # The bundled model becomes current only in a new registry.
  registry:
    <<: *tcpn
    restart: on-failure
    environment: *s3-client
    command: [tcpn, models, add, *registry]
    depends_on:
      bucket: { condition: service_completed_successfully }

  prefect:
    <<: *tcpn
    command: prefect server start --host 0.0.0.0
    environment:
      PREFECT_HOME: /data
      PREFECT_SERVER_API_AUTH_STRING: &prefect-login tcpn:${TCPN_PREFECT_PASSWORD:?run infra/make-env}
      PREFECT_UI_API_URL: /api
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/data"]
    healthcheck:
      <<: *probe
      test: [CMD, wget, -qO-, "http://127.0.0.1:4200/api/health"]

  # The head offers no core: it runs each job's driver, which outlives the workers.
  ray-head:
    <<: *ray
    command: ray start --head --block --num-cpus=0 --dashboard-host=0.0.0.0 --object-store-memory=268435456
    ports: ["127.0.0.1:8265:8265"]
    healthcheck:
      <<: *probe
      test: [CMD, ray, health-check, "--address=127.0.0.1:6379"]

  ray-worker:
    <<: *ray
    command: ray start --block --address=ray-head:6379 --object-store-memory=268435456
    depends_on:
      ray-head: { condition: service_healthy }

  triton-cpu:
    <<: *triton
    profiles: [cpu]
    build: { context: .., dockerfile: infra/triton.Dockerfile, target: cpu }
    command: serve-triton --cpu

  triton-gpu:
    <<: *triton
    profiles: [gpu]
    build: { context: .., dockerfile: infra/triton.Dockerfile, target: gpu }
    command: serve-triton
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  triton-check:
    <<: *tcpn
    restart: "no"
    volumes: *triton-certificate
    environment: *triton-client
    command: [sh, -c, 'exec tcpn triton check grpcs://triton:8001 --wait 1800 --model="$$MODEL"']
    depends_on:
      triton-certificate: { condition: service_completed_successfully }
      registry: { condition: service_completed_successfully }

  schedule:
    <<: *tcpn
    stop_grace_period: 1m
    environment:
      CRON: ${TCPN_CRON:-*/5 * * * *}
      MODEL: *registry
      RETRAIN_CRON: ${TCPN_RETRAIN_CRON:-}
      LABELS: ${TCPN_LABELS:-}
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: *prefect-login
      RAY_AUTH_TOKEN: *ray-token
    command:
      - sh
      - -c
      - >-
        exec tcpn schedule s3://tcpn/inbox --out s3://tcpn/results --cron "$$CRON"
        --address http://ray-head:8265 --triton grpcs://triton:8001 --model="$$MODEL"
        $${RETRAIN_CRON:+"--retrain-cron=$$RETRAIN_CRON"} $${LABELS:+"--labels=$$LABELS"}
    depends_on:
      prefect: { condition: service_healthy }
      ray-head: { condition: service_healthy }
      triton-check: { condition: service_completed_successfully }

volumes:
  s3:
  s3-tls:
  prefect:
  triton-tls:
