"""The kinds of error that users are told about."""


class TcpnError(Exception):
    """Nothing could be done. The message gives the cause in one sentence."""


class DocumentError(TcpnError):
    """One document cannot be read, through a fault of its own. `reason` is a short code for the failures table."""

    def __init__(self, reason: str, message: str, traceback: str | None = None) -> None:
        super().__init__(reason, message, traceback)
        self.reason = reason
        self.message = message
        self.traceback = traceback
        """Of an unexpected error or a crash."""

    def __str__(self) -> str:
        return self.message


class EmptySourceError(TcpnError):
    """A mistake in a command, but usual for an inbox that a schedule watches."""


def first_line(error: BaseException) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0]
