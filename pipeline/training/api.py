"""Training, as Python calls it."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from pipeline.cluster.session import ray_session
from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder
from pipeline.core.progress import StageProgress
from pipeline.files.base import Store
from pipeline.labels.field_settings import resolve_fields, with_blanks_absent
from pipeline.models.file_names import MANIFEST
from pipeline.storage.label_files import read_field_settings
from pipeline.storage.models import save_model
from pipeline.storage.store import open_store
from pipeline.training.architectures import BUNDLED, LEARNS_NO_PAIRS, choose_architecture
from pipeline.training.base_fields import is_another_kind
from pipeline.training.comparison import compare
from pipeline.training.corpus import Labelled
from pipeline.training.gate import Verdict
from pipeline.training.generated import generated_forms
from pipeline.training.sources import LabelledSource
from pipeline.training.trainer import Settings, Trained, train_model

ANOTHER_KIND = (
    "These are another kind of document than the starting model reads, so its fields were not kept: "
    "--keep-fields keeps them."
)


@dataclass(frozen=True)
class Training(Trained):
    unused: list[str]
    """A sentence for each label row that has no readable document."""
    verdict: Verdict | None = None
    """The comparison with the model that it started from, if it kept that model's fields."""

    @classmethod
    def of(cls, trained: Trained, unused: list[str], verdict: Verdict | None = None) -> Self:
        not_found = [miss for miss in trained.not_found if miss.row]
        return cls(trained.model, not_found, trained.dropped, trained.notes, trained.documents, unused, verdict)


def train(
    source: str | None,
    labels: str | None,
    out: str,
    *,
    text: str | None = None,
    fields: str | None = None,
    rename: Mapping[str, str] | None = None,
    match_on: Sequence[str] = (),
    date_order: DateOrder | None = None,
    architecture: str | None = None,
    start_from: str = BUNDLED,
    keep_fields: bool | None = None,
    preset: str | None = None,
    text_encoder: str | None = None,
    image_encoder: str | None = None,
    generated: int = 0,
    steps: int | None = None,
    workers: int = 1,
    address: str | None = None,
    progress: StageProgress = lambda stage, done, total: None,
) -> Training:
    """Trains a model from the values in `labels` and writes it to `out`. The arguments are those of `tcpn train`."""
    if (source is None) != (labels is None) or not (source or generated):
        raise TcpnError("Training needs SOURCE with --labels, or --generated, or both.")
    store = open_out(out)
    chosen = choose_architecture(architecture, start_from, preset, text_encoder, image_encoder)
    origin = LabelledSource(str(source), str(labels), text and str(text), rename or {}, match_on, chosen.needs_images)
    rows = origin.read_labels() if labels else []
    base = chosen.base
    if keep_fields is False or not (base and (base.fields or base.manifest.links)):
        base = None
    if keep_fields and not base:
        raise TcpnError("--keep-fields needs a trained model to start from: give one as --start-from.")
    field_settings = read_field_settings(fields and str(fields))
    schema, fixed_modes = resolve_fields(rows, field_settings, base.fields if base else ())
    rows = with_blanks_absent(rows, field_settings.optional)
    if not chosen.learns_pairs and (generated or not schema):
        raise TcpnError(LEARNS_NO_PAIRS)
    documents: list[Labelled] = []
    unused: list[str] = []
    with ray_session(address) if address else nullcontext():
        if rows:
            documents, unused = origin.read_documents(rows, schema, date_order, partial(progress, "Reading documents"))
        for done, document in enumerate(generated_forms(generated, origin.pictures), 1):
            documents.append(document)
            progress("Generating", done, generated)
        notes = []
        if base and keep_fields is None and is_another_kind(base, documents, schema):
            base = None
            notes.append(ANOTHER_KIND)
        settings = Settings(
            architecture=chosen,
            steps=steps,
            workers=workers,
            date_order=date_order,
            fixed_modes=fixed_modes,
            optional=field_settings.optional,
            preserve_base=base is not None,
        )
        trained = train_model(documents, schema, settings, store, progress)
    save_model(trained.model, str(out))
    verdict = compare(base, trained.model, trained.documents, date_order, progress) if base else None
    return Training.of(replace(trained, notes=notes + trained.notes), unused, verdict)


def open_out(out: str) -> Store:
    """An OUT that cannot take the model should fail now, not after the training."""
    store = open_store(str(out))
    if store.stat(MANIFEST):
        raise TcpnError(f"{out} already holds a model: choose another --out, or remove it first.")
    store.write("writable", b"")
    store.delete("writable")
    return store
