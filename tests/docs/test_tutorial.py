"""Follows docs/tutorial.md in a terminal, and holds the output to what the page shows."""

import csv
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from decimal import Decimal
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import openpyxl
import pytest

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "tutorial.md").read_text("utf-8")
STEPS = re.findall(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", PAGE, re.DOTALL)
"""Each block of commands, and the output below it. The installation is marked `bash`, and is not run."""
VARYING = [
    r"[\d.]+ s \([\d.]+ a second\)",
    r"(?<=127\.0\.0\.1:)\d+",
    r"\b[0-9a-f]{8}(?:[0-9a-f]{8})?\b",  # A model's version.
    r"\d+%",  # Confidence.
    r"from\s[\d.]+\sto\s[\d.]+",  # The scores on generated documents.
    r"\b11\b(?=\sheld-out| +0$)",  # Which files are held out depends on their bytes, and so on ReportLab's release.
]


@contextmanager
def in_terminal(commands, folder):
    """Yields the shell and its screen. Progress bars go to standard error, which is left to pytest."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "TERM": "dumb", "COLUMNS": "110", "LINES": "50"}
    ours, theirs = pty.openpty()
    options = {"cwd": folder, "env": environment, "stdin": subprocess.DEVNULL, "stdout": theirs}
    with subprocess.Popen(["bash", "-ec", commands], **options) as shell, os.fdopen(ours, encoding="utf-8") as screen:
        os.close(theirs)
        try:
            yield shell, screen
        finally:
            shell.terminate()


def run(commands, folder):
    lines = []
    with in_terminal(commands, folder) as (shell, screen):
        with suppress(OSError):  # How Linux ends a terminal's output.
            lines.extend(screen)
        assert shell.wait() == 0, "".join(lines)
    return "".join(lines)


def review(command, folder):
    with in_terminal(f"exec {command.strip()} --port 0", folder) as (server, screen):
        lines = [screen.readline() for _ in range(3)]
        make_decisions(lines[1].strip())
        server.send_signal(signal.SIGTERM)
        server.wait()
    return "".join(lines)


def make_decisions(address):
    """The requests that the review page sends for the numbered steps."""
    root, token = re.fullmatch(r"(http://127\.0\.0\.1:\d+)/#(.+)", address).groups()
    typed = re.search(r"type `(.+?)` into \*Total\*", PAGE)[1]

    def ask(route, **body):
        data = json.dumps(body).encode() if body else None
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = Request(f"{root}/api/{route}", data, headers)
        with build_opener(ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def decide(row, action, **body):
        return ask(f"rows/{row['id']}/{action}", reviewer="ana", seen=row["seen"], **body)["row"]

    (entry,) = ask("queue")["entries"]
    row = ask(f"rows/{entry['id']}")
    (reading,) = ask(f"rows/{row['id']}/read", path="total", text=typed)["readings"]
    row = decide(row, "correct", changes={"total": {"text": typed, "value": reading["value"]}})
    assert decide(row, "correct", confirm=True)["state"] == "reviewed"


@pytest.mark.servers
def test_the_tutorial_gives_what_it_shows(tmp_path):
    (tmp_path / "docs").mkdir()
    shutil.copy(DOCS / "tutorial_invoices.py", tmp_path / "docs")
    folder, wrong = tmp_path, []
    for commands, shown in STEPS:
        printed = (review if commands.startswith("tcpn review") else run)(commands, folder)
        expected = re.sub("|".join(VARYING), "...", shown, flags=re.MULTILINE)
        if not OutputChecker().check_output(expected, printed, ELLIPSIS | NORMALIZE_WHITESPACE):
            wrong.append(f"$ {commands}{printed}")
        if moved := re.search(r"^cd (.+)", commands, re.MULTILINE):
            folder /= moved[1]
    assert not wrong, "The page shows something else for:\n" + "\n".join(wrong)

    with (folder / "ledger.csv").open() as ledger:
        booked = [(row["Reference"], Decimal(row["Amount"])) for row in csv.DictReader(ledger)]
    header, *rows = openpyxl.load_workbook(folder / "march.xlsx").worksheets[0].values
    exported = [(row[header.index("invoice_number")], Decimal(str(row[header.index("total")]))) for row in rows]
    assert sorted(exported) == sorted(booked)
