"""The version that every file in a DEST carries."""

from pipeline.core.errors import TcpnError

FORMAT_VERSION = 1


def check_version(version: int, location: str) -> None:
    if version > FORMAT_VERSION:
        raise TcpnError(f"{location} has format {version} and this release reads up to {FORMAT_VERSION}: upgrade tcpn.")
