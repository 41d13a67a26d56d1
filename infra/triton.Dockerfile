# Triton with tcpn beside it, so that plans are built on the GPU that serves them. Build from the repository's root.
ARG TRITON_TAG=26.12-py3

FROM python:3.11-slim AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM nvcr.io/nvidia/tritonserver:${TRITON_TAG} AS base
# The base image puts DALI's packages here, where they would come before those of tcpn's own environment.
ENV PYTHONPATH=""
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv && rm -rf /var/lib/apt/lists/*
# The CPU form runs in the server's own Python.
RUN python3 -m pip install --no-cache-dir --break-system-packages onnxruntime
RUN --mount=from=wheel,source=/wheel,target=/wheel python3 -m venv /opt/tcpn \
    && /opt/tcpn/bin/pip install --no-cache-dir "$(echo /wheel/*.whl)[triton]" \
    && ln -s /opt/tcpn/bin/tcpn /usr/local/bin/tcpn
COPY --chmod=755 infra/serve-triton /usr/local/bin/

RUN groupadd --gid 10001 tcpn && useradd --uid 10001 --gid tcpn --create-home tcpn && install -d -o tcpn /tls
ENV OPENVINO_TELEMETRY_OPTOUT=1 \
    ORT_DISABLE_TELEMETRY=1
WORKDIR /home/tcpn

FROM base AS cpu
ENV HOME=/home/tcpn
USER 10001:10001
CMD ["serve-triton", "--cpu"]

FROM base AS gpu
# A plan loads only in the TensorRT release that built it, which the base image names in TRT_VERSION.
# If pip finds no such release, choose another TRITON_TAG.
RUN /opt/tcpn/bin/pip install --no-cache-dir "tensorrt-cu13==${TRT_VERSION%%+*}"
ENV HOME=/home/tcpn
USER 10001:10001
CMD ["serve-triton"]
