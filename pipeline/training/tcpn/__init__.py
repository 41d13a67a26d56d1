"""Trains a TCPN."""
