"""Slips as text PDFs with a ledger: just enough of them for the gate."""

import hashlib
import json
from itertools import count

from pipeline.training.corpus import Labelled
from tests.support.documents import receipt_pdf
from tests.support.shop import slip

STEPS = 50
TRAINING, HELD_OUT = 50, 6


def add_slip(folder, seed):
    """Returns the values that a ledger has for it: one field of the bundled model, and a new one."""
    rows, values = slip(seed)
    folder.mkdir(exist_ok=True)
    (folder / f"{seed}.pdf").write_bytes(receipt_pdf(rows))
    return {"parcel_no": values["parcel_no"], "total": values["postage"]}


def add_slips(folder):
    """Each file's values by its name. Files are chosen by hash, so that both sides have their number."""
    lacking, ledger = {False: TRAINING, True: HELD_OUT}, {}
    for seed in count():
        values, file = add_slip(folder, seed), folder / f"{seed}.pdf"
        side = Labelled(hashlib.sha256(file.read_bytes()).hexdigest(), None, None).held_out
        if lacking[side]:
            lacking[side] -= 1
            ledger[file.name] = values
        else:
            file.unlink()
        if not any(lacking.values()):
            return ledger


def write_ledger(path, ledger):
    path.write_text("\n".join(json.dumps({"document": name, "fields": values}) for name, values in ledger.items()))
