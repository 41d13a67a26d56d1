"""Training, as Python calls it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from pipeline.errors import TcpnError
from pipeline.fields.field_settings import resolve_fields
from pipeline.fields.schema import DateOrder
from pipeline.models.folder import MANIFEST, load_model, save_model
from pipeline.storage.store import open_store
from pipeline.training.sources import LabelledSource
from pipeline.training.trainer import Progress, Settings, Trained, train_model

BUNDLED, NOTHING = "bundled", "nothing"


@dataclass(frozen=True)
class Training(Trained):
    unused: list[str]
    """A sentence for each label row that has no readable document."""


def train(
    source: str,
    labels: str,
    out: str,
    *,
    text: str | None = None,
    fields: str | None = None,
    rename: Mapping[str, str] | None = None,
    match_on: Sequence[str] = (),
    date_order: DateOrder | None = None,
    start_from: str = BUNDLED,
    steps: int | None = None,
    workers: int = 1,
    progress: Progress = lambda stage, done, total: None,
) -> Training:
    """Trains a model from the values in `labels` and writes it to `out`. The arguments are those of `tcpn train`."""
    store = open_store(str(out))
    if store.stat(MANIFEST):
        raise TcpnError(f"{out} already holds a model: choose another --out, or remove it first.")
    # An OUT that cannot be written should fail now, not after the training.
    store.write("writable", b"")
    store.delete("writable")
    base = None if start_from == NOTHING else load_model(None if start_from == BUNDLED else str(start_from))
    origin = LabelledSource(str(source), str(labels), text and str(text), rename or {}, match_on)
    rows = origin.read_labels()
    schema, fixed_modes = resolve_fields(rows, fields and str(fields))
    documents, unused = origin.read_documents(rows, schema, date_order, partial(progress, "Reading documents"))
    settings = Settings(base=base, steps=steps, workers=workers, date_order=date_order, fixed_modes=fixed_modes)
    trained = train_model(documents, schema, settings, store, progress)
    save_model(trained.model, str(out))
    return Training(trained.model, trained.not_found, trained.dropped, unused)
