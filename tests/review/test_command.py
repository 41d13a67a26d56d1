import os
import signal
import subprocess
import sys
from functools import partial

from tests.support.results import add_results, result


def test_a_closed_terminal_leaves_no_copy_of_the_results(tmp_path):
    add_results(tmp_path / "out", [result("a.pdf", {})])
    (temp := tmp_path / "temp").mkdir()
    command = [sys.executable, "-m", "pipeline", "review", tmp_path / "out", "--port", "0"]
    options = {"env": os.environ | {"TMPDIR": str(temp)}, "stdout": subprocess.PIPE, "text": True}
    as_in_a_terminal = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(command, preexec_fn=as_in_a_terminal, **options) as server:
        assert any("Ctrl-C" in line for line in server.stdout)
        held = list(temp.glob("tcpn-query-*/*"))
        server.send_signal(signal.SIGHUP)
    assert held and list(temp.iterdir()) == []
