"""A model's graphs on a Triton server."""

from pipeline.models.folder import Model


def served_name(model: Model) -> str:
    """Holds the version, so that versions are served side by side and no request can reach another one."""
    return f"tcpn_{model.version}"
