"""Training, as Python calls it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pipeline.errors import TcpnError
from pipeline.fields.field_settings import resolve_fields
from pipeline.fields.schema import DateOrder
from pipeline.models.folder import MANIFEST, load_model, save_model
from pipeline.models.manifest import Architecture
from pipeline.models.structext.presets import Preset, choose_encoders
from pipeline.storage.store import Store, open_store
from pipeline.training.corpus import Labelled
from pipeline.training.sources import LabelledSource
from pipeline.training.structext.maker import StructextMaker
from pipeline.training.synthetic.corpus import generated_forms
from pipeline.training.trainer import Progress, Settings, Trained, train_model

BUNDLED, NOTHING = "bundled", "nothing"


@dataclass(frozen=True)
class Training(Trained):
    unused: list[str]
    """A sentence for each label row that has no readable document."""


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
    preset: Preset | str | None = None,
    text_encoder: str | None = None,
    image_encoder: str | None = None,
    generated: int = 0,
    steps: int | None = None,
    workers: int = 1,
    progress: Progress = lambda stage, done, total: None,
) -> Training:
    """Trains a model from the values in `labels` and writes it to `out`. The arguments are those of `tcpn train`."""
    if (source is None) != (labels is None) or not (source or generated):
        raise TcpnError("Training needs SOURCE with --labels, or --generated, or both.")
    store = open_out(out)
    settings = settings_for(architecture, start_from, preset, text_encoder, image_encoder)
    links = isinstance(settings.making, StructextMaker)
    origin = LabelledSource(str(source), str(labels), text and str(text), rename or {}, match_on, settings.making.sees)
    rows = origin.read_labels() if labels else []
    schema, fixed_modes = resolve_fields(rows, fields and str(fields))
    if not links and (generated or not schema):
        raise TcpnError("Only a StrucTexT learns pairs: add --architecture structext.")
    documents: list[Labelled] = []
    unused: list[str] = []
    if rows:
        documents, unused = origin.read_documents(rows, schema, date_order, partial(progress, "Reading documents"))
    for done, document in enumerate(generated_forms(generated, origin.pictures), 1):
        documents.append(document)
        progress("Generating", done, generated)
    settings = replace(settings, steps=steps, workers=workers, date_order=date_order, fixed_modes=fixed_modes)
    trained = train_model(documents, schema, settings, store, progress)
    save_model(trained.model, str(out))
    return Training(trained.model, [miss for miss in trained.not_found if miss.row], trained.dropped, unused)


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
