"""The services of `infra/compose.yaml` as local processes, on loopback."""
