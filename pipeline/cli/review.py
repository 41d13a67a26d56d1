"""`tcpn review`."""

import getpass
import sys
from typing import Annotated

import typer

from pipeline.cli import display


def review(
    dest: Annotated[str, typer.Argument(metavar="DEST", help="Where tcpn extract wrote its results.")],
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Stored with each decision.", show_default="your login")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option("--model", metavar="MODEL", help="Reads the parts of a split file.", show_default="bundled"),
    ] = None,
    host: Annotated[str, typer.Option(help="The address or name to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8642,
) -> None:
    """Check and correct doubtful results in a browser.

    Each decision is stored at once under DEST/labels, where queries, exports and retraining find it.
    """
    from pipeline.review.server import open_review

    with open_review(dest, reviewer or _login(), model, host, port) as page:
        if not page.is_loopback:
            print("Warning: pages travel unencrypted on this network. An SSH tunnel is safer.", file=sys.stderr)
        print(f"{display.count(page.waiting, 'row')} to review. Open this address, and keep it to yourself:")
        print(page.url)
        print("Ctrl-C stops the server.", flush=True)
        page.serve()


def _login() -> str:
    """Empty for a user without a name, as in a container. The page then asks for one."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""
