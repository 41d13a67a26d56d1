"""Training, as Python calls it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder
from pipeline.core.progress import StageProgress
from pipeline.files.base import Store
from pipeline.labels.field_settings import resolve_fields, with_blanks_absent
from pipeline.models.folder import MANIFEST
from pipeline.models.manifest import Architecture
from pipeline.models.structext.presets import Preset, choose_encoders
from pipeline.storage.label_files import read_field_settings
from pipeline.storage.models import load_model, save_model
from pipeline.storage.store import open_store
from pipeline.training.base_fields import is_another_kind
from pipeline.training.comparison import compare
from pipeline.training.corpus import Labelled
from pipeline.training.gate import Verdict
from pipeline.training.generated import generated_forms
from pipeline.training.sources import LabelledSource
from pipeline.training.structext.maker import StructextMaker
from pipeline.training.trainer import Settings, Trained, train_model

BUNDLED, NOTHING = "bundled", "nothing"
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
    architecture: Architecture | str | None = None,
    start_from: str = BUNDLED,
    keep_fields: bool | None = None,
    preset: Preset | str | None = None,
    text_encoder: str | None = None,
    image_encoder: str | None = None,
    generated: int = 0,
    steps: int | None = None,
    workers: int = 1,
    progress: StageProgress = lambda stage, done, total: None,
) -> Training:
    """Trains a model from the values in `labels` and writes it to `out`. The arguments are those of `tcpn train`."""
    if (source is None) != (labels is None) or not (source or generated):
        raise TcpnError("Training needs SOURCE with --labels, or --generated, or both.")
    store = open_out(out)
    settings = settings_for(architecture, start_from, preset, text_encoder, image_encoder)
    links = isinstance(settings.making, StructextMaker)
    origin = LabelledSource(
        str(source), str(labels), text and str(text), rename or {}, match_on, settings.making.needs_images
    )
    rows = origin.read_labels() if labels else []
    base = settings.base
    if keep_fields is False or not (base and (base.fields or base.manifest.links)):
        base = None
    if keep_fields and not base:
        raise TcpnError("--keep-fields needs a trained model to start from: give one as --start-from.")
    field_settings = read_field_settings(fields and str(fields))
    schema, fixed_modes = resolve_fields(rows, field_settings, base.fields if base else ())
    optional = field_settings.optional
    rows = with_blanks_absent(rows, optional)
    if not links and (generated or not schema):
        raise TcpnError("Only a StrucTexT learns pairs: add --architecture structext.")
    documents: list[Labelled] = []
    unused: list[str] = []
    if rows:
        documents, unused = origin.read_documents(rows, schema, date_order, partial(progress, "Reading documents"))
    for done, document in enumerate(generated_forms(generated, origin.pictures), 1):
        documents.append(document)
        progress("Generating", done, generated)
    notes = []
    if base and keep_fields is None and is_another_kind(base, documents, schema):
        base = None
        notes.append(ANOTHER_KIND)
    settings = replace(settings, steps=steps, workers=workers, date_order=date_order, fixed_modes=fixed_modes)
    settings = replace(settings, optional=optional, keep_abilities=base is not None)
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


def settings_for(
    architecture: Architecture | str | None,
    start_from: str,
    preset: Preset | str | None,
    text_encoder: str | None,
    image_encoder: str | None,
) -> Settings:
    """What training begins with. The architecture is by default that of the model to start from."""
    if architecture not in (None, *Architecture) or preset not in (None, *Preset):
        raise TcpnError(f"The architectures are {', '.join(Architecture)}, and the presets {', '.join(Preset)}.")
    if architecture == Architecture.STRUCTEXT and start_from in (BUNDLED, NOTHING):
        encoders = choose_encoders(Preset(preset or Preset.SMALL), text_encoder, image_encoder)
        return Settings(maker=StructextMaker(encoders))
    if preset or text_encoder or image_encoder:
        raise TcpnError(
            "A preset or encoder is for a new StrucTexT: give --architecture structext, and no --start-from."
        )
    base = None if start_from == NOTHING else load_model(None if start_from == BUNDLED else str(start_from))
    if base and architecture not in (None, base.manifest.architecture):
        raise TcpnError(f"{start_from} is a {base.manifest.architecture}, and a {architecture} cannot start from it.")
    return Settings(base=base, maker=StructextMaker(base) if base and base.manifest.structext else None)
