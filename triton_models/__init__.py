"""Triton's model configurations, which `tcpn triton build` completes for one model."""
