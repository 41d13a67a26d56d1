import subprocess
import sys

SCRIPT = """
import sys
from pipeline.extraction.extractor import Extractor
from pipeline.storage.models import load_model
from tests.support.texts import document

assert Extractor(load_model()).extract(document("Total 9.50")).fields
print(*(name for name in sys.modules if name in ("torch", "tokenizers") or "structext" in name))
"""


def test_extraction_imports_neither_torch_nor_the_other_architecture():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == []
