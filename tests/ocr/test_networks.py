import subprocess
import sys

SIGNALLED = """
import signal
from pipeline.ocr.slim import SlimRecogniser

first, second = SlimRecogniser(), SlimRecogniser()
del first, second
signal.signal(signal.SIGINT, lambda *_: print("handled"))
signal.raise_signal(signal.SIGINT)
"""


def test_a_signal_is_handled_after_networks_were_freed_in_the_order_of_their_making():
    assert subprocess.check_output([sys.executable, "-c", SIGNALLED], text=True) == "handled\n"
