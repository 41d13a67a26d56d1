"""Learning from documents that have no labels, as Python calls it: pre-training, and distillation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from pipeline.batch.reading import read_texts
from pipeline.core.errors import TcpnError
from pipeline.core.fields import DateOrder
from pipeline.core.progress import StageProgress
from pipeline.extraction.extractor import Extractor
from pipeline.labels.label import Label
from pipeline.models.folder import Model, require_trained
from pipeline.models.manifest import ArchitectureName
from pipeline.models.structext.presets import Preset
from pipeline.storage.models import load_model, save_model
from pipeline.training.api import Training, open_out
from pipeline.training.architecture import Architecture
from pipeline.training.architectures import BUNDLED, choose_architecture
from pipeline.training.corpus import Labelled, join
from pipeline.training.pseudo_labels import with_pseudo_labels
from pipeline.training.sources import LabelledSource
from pipeline.training.structext.architecture import StructextArchitecture
from pipeline.training.structext.pretraining import pretrain_model
from pipeline.training.structext.student import StudentArchitecture
from pipeline.training.trainer import Settings, train_model


def pretrain(
    source: str,
    out: str,
    *,
    text: str | None = None,
    preset: Preset | str | None = None,
    text_encoder: str | None = None,
    image_encoder: str | None = None,
    steps: int | None = None,
    workers: int = 1,
    progress: StageProgress = lambda stage, done, total: None,
) -> tuple[Model, list[str]]:
    """Returns the model, and a sentence for each unreadable document. The arguments are those of `tcpn pretrain`."""
    store = open_out(out)
    architecture = choose_architecture(ArchitectureName.STRUCTEXT, BUNDLED, preset, text_encoder, image_encoder)
    assert isinstance(architecture, StructextArchitecture)
    reading = partial(progress, "Reading documents")
    texts, unread = read_texts(str(source), None, text and str(text), reading, architecture.needs_images)
    model = pretrain_model(dict(texts.values()), architecture, steps, workers, store, progress)
    save_model(model, str(out))
    return model, [f"{name}: {cause}" for name, cause in unread.items()]


def distill(
    source: str,
    teacher: str,
    out: str,
    *,
    student: ArchitectureName | str = ArchitectureName.STRUCTEXT,
    labels: str | None = None,
    text: str | None = None,
    rename: Mapping[str, str] | None = None,
    match_on: Sequence[str] = (),
    date_order: DateOrder | None = None,
    start_from: str = BUNDLED,
    int8: bool = False,
    steps: int | None = None,
    workers: int = 1,
    progress: StageProgress = lambda stage, done, total: None,
) -> Training:
    """Trains a smaller model on every document under `source`. The arguments are those of `tcpn distill`."""
    store, model = open_out(out), load_model(str(teacher))
    require_trained(model)
    architecture = _student(model, ArchitectureName(student), start_from, int8)
    origin = LabelledSource(
        str(source), str(labels), text and str(text), rename or {}, match_on, model.manifest.needs_images
    )
    rows = origin.read_labels() if labels else []
    texts, unread = read_texts(
        origin.source, None, origin.text, partial(progress, "Reading documents"), origin.pictures
    )
    labelled, unused = origin.join(rows, texts, unread, model.fields, date_order)
    named = {row.document for row in rows}
    unused += [f"{name}: {cause}" for name, cause in unread.items() if name not in named]
    has_label = {each.sha256 for each in labelled}
    rest = {each.sha256: each for each in join([Label(name, {}) for name in texts], texts, {})[0]}
    # A held-out document is never trained on, and with no label of its own it can judge nothing.
    guessed = [replace(each, guessed=True) for each in rest.values() if not (each.sha256 in has_label or each.held_out)]
    if not (labelled or guessed):
        raise TcpnError(f"No document under {source} is left to train on once the validation share is held out.")
    if student == ArchitectureName.TCPN:
        guessed = _labelled_by(model, guessed, date_order, progress)
    is_slim = student == ArchitectureName.STRUCTEXT
    settings = Settings(
        architecture=architecture, steps=steps, workers=workers, date_order=date_order, keep_fields=is_slim
    )
    trained = train_model(labelled + guessed, model.fields, settings, store, progress)
    save_model(trained.model, str(out))
    return Training.of(trained, unused)


def _student(teacher: Model, name: ArchitectureName, start_from: str, int8: bool) -> Architecture:
    if name is ArchitectureName.TCPN:
        if int8 or not teacher.fields:
            raise TcpnError("A TCPN student has no INT8 form and learns fields, not pairs: use --student structext.")
        return choose_architecture(name, start_from)
    if not teacher.manifest.structext or start_from != BUNDLED:
        raise TcpnError("A slim StrucTexT starts from its teacher, which must be a StrucTexT: else use --student tcpn.")
    return StudentArchitecture(teacher, int8)


def _labelled_by(
    teacher: Model, documents: Sequence[Labelled], date_order: DateOrder | None, progress: StageProgress
) -> list[Labelled]:
    extractor, labelled = Extractor(teacher), []
    for done, each in enumerate(documents, 1):
        guess = with_pseudo_labels(each, extractor.extract(each.text, date_order), teacher.fields)
        labelled += [guess] if guess.label.fields or guess.label.groups else []
        progress("Asking the teacher", done, len(documents))
    return labelled
