# Ray nodes, which extract and retrain, the Prefect server and the schedule.
# Build from the repository's root.
FROM python:3.11-slim AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM python:3.11-slim
# KubeRay's probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir "$(echo /wheel/*.whl)[flows,train,triton]"

# Ray asks cloud metadata addresses where it runs unless this file is in its home.
RUN groupadd --gid 10001 tcpn && useradd --uid 10001 --gid tcpn --create-home tcpn \
    && echo '{}' > /home/tcpn/ray_bootstrap_config.yaml \
    && install -d -o tcpn /data /tls
ENV HOME=/home/tcpn \
    DO_NOT_TRACK=1 \
    OPENVINO_TELEMETRY_OPTOUT=1 \
    ORT_DISABLE_TELEMETRY=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_UI_STATIC_DIRECTORY=/home/tcpn/ui \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=""
USER 10001:10001
WORKDIR /home/tcpn
CMD ["tcpn", "--help"]
