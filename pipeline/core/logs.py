"""Logging, which says nothing until a program or `tcpn --verbose` asks for it."""

import logging

_LOGGER = logging.getLogger("pipeline")


def log_to_stderr() -> None:
    """Shows all of tcpn's messages, and other libraries' warnings."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    _LOGGER.setLevel(logging.DEBUG)


def is_verbose() -> bool:
    """Whether the processes that this one starts, Ray's too, should show their logs."""
    return _LOGGER.isEnabledFor(logging.DEBUG)
