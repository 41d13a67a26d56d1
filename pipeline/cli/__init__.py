"""The tcpn command."""
