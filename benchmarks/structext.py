"""StrucTexT beside its paper, and beside TCPN. Models are kept in the work folder, so each is trained once."""

import time
from dataclasses import replace
from pathlib import Path

import typer

from benchmarks import funsd
from benchmarks.accuracy import show_cleared, show_erased
from benchmarks.sets import SETS, Bench, Part, show
from pipeline.core.fields import FieldType
from pipeline.extraction.extractor import Extractor
from pipeline.labels.label import Label
from pipeline.labels.scoring import score
from pipeline.labels.targets import LabelReader
from pipeline.models.common.examples import LabelledPages
from pipeline.models.file_names import WEIGHTS
from pipeline.models.folder import Model
from pipeline.models.structext.presets import NO_IMAGE, Preset, choose_encoders
from pipeline.storage.models import load_model, save_model
from pipeline.training.corpus import Labelled
from pipeline.training.loop import fit
from pipeline.training.structext.architecture import StructextArchitecture
from pipeline.training.structext.pretraining import pretraining_config
from pipeline.training.structext.student import StudentArchitecture
from pipeline.training.unlabelled import distill, pretrain

app = typer.Typer()
FORM_RUNS = ("plain", "blind", "pretrained", "pretrained-tokens", "student")


@app.command()
def forms(data: Path, runs: list[str], work: Path = Path("work"), steps: int | None = None) -> None:
    """FUNSD. RUNS are among plain, blind, pretrained, pretrained-tokens (no masked segments) and student."""
    training, test = (funsd.read_forms(data / "funsd" / part) for part in ("training_data", "testing_data"))

    def trained(run: str) -> Model:
        folder = work / "models" / f"funsd-{run}"
        if not folder.exists():
            architecture = (
                StudentArchitecture(trained("plain"), int8=False)
                if run == "student"
                else _form_architecture(run, training, steps)
            )
            manifest, started = funsd.manifest_for(architecture), time.process_time()
            examples = funsd.examples_of(training, architecture)
            config = architecture.config(manifest, examples, steps)
            save_model(Model.build(manifest, config.files(fit(config, examples))), str(folder))
            print(f"{run}: {config.steps} steps in {(time.process_time() - started) / 60:.1f} core-minutes")
        return load_model(str(folder))

    for run in runs:
        models = {run: trained(run)}
        if run == "student":
            models |= {"student in INT8": _in_int8(models[run]), "its teacher": trained("plain")}
        for title, model in models.items():
            scores, seconds = funsd.measure(model, test)
            figures = ", ".join(f"{name} {100 * f1:.1f}" for name, f1 in scores.items())
            print(f"{title}: {figures}; {1000 * seconds / len(test):.0f} ms a form", flush=True)


@app.command()
def fields(data: Path, names: list[str], work: Path = Path("work"), steps: int | None = None) -> None:
    """Trains as `tcpn train --architecture structext` does on sets such as sroie-given and zh_vat."""
    bench = Bench(data, work)
    for name in names:
        chosen = SETS[name]
        options = {"architecture": "structext", "preset": chosen.preset, "steps": steps}
        _score(bench, name, bench.model(f"{name}-structext", bench.source(chosen, chosen.train), **options))


@app.command()
def teaching(data: Path, work: Path = Path("work"), labels: int = 50, pretraining_steps: int = 1000) -> None:
    """TCPN on SROIE with a few labels, alone and with a teacher's on the rest. The bundled model is left out."""
    bench, chosen = Bench(data, work), SETS["sroie"]
    few = bench.source(chosen, Part(chosen.train.folder, slice(None, 10 * labels, 10)))
    plain = bench.model(f"sroie-{labels}-structext", few, architecture="structext")
    start = work / "models" / "sroie-pretrained"
    if not (start / "manifest.json").exists():
        pretrain(few.source, str(start), text=few.text, steps=pretraining_steps)
    teacher = bench.model(f"sroie-{labels}-pretrained", few, start_from=str(start))
    alone = bench.model(f"sroie-{labels}-nothing", few, start_from="nothing")
    taught = work / "models" / f"sroie-{labels}-taught"
    if not (taught / "manifest.json").exists():
        options = {"labels": few.labels, "text": few.text, "start_from": "nothing"}
        distill(few.source, teacher, str(taught), student="tcpn", **options)
    for model in (plain, teacher, alone, str(taught)):
        _score(bench, "sroie", model)


def _form_architecture(run: str, training: list[funsd.Form], steps: int | None) -> StructextArchitecture:
    architecture = StructextArchitecture(choose_encoders(Preset.SMALL, None, NO_IMAGE if run == "blind" else None))
    if not run.startswith("pretrained"):
        return architecture
    tiles = [example.tiles[0] for example in funsd.examples_of(training, architecture)]
    config = pretraining_config(architecture, tiles, steps)
    config = replace(config, masked_segments=0) if run == "pretrained-tokens" else config
    return StructextArchitecture(Model.build(config.manifest, config.files(fit(config, tiles))))


def _in_int8(model: Model) -> Model:
    manifest, architecture = model.manifest.model_copy(deep=True), StructextArchitecture(model)
    manifest.shape.int8 = True
    return Model.build(manifest, architecture.config(manifest, [], 1).files(model.files[WEIGHTS]))


def _score(bench: Bench, name: str, location: str) -> None:
    chosen, model = SETS[name], load_model(location)
    documents, extractor = bench.documents(chosen, chosen.test, model.manifest.needs_images), Extractor(model)
    started = time.process_time()
    found = {each.label.document: extractor.extract(each.text, chosen.date_order) for each in documents}
    title = f"{Path(location).name}, {1000 * (time.process_time() - started) / len(documents):.0f} ms a document"
    labels = [each.label for each in documents]
    show(title, score(found, labels, model.fields, chosen.date_order))
    reader = LabelReader(labels, model.fields)
    show(
        "  against the words that each label is aligned with",
        score(found, [_as_on_the_page(each, model, reader) for each in documents], model.fields),
    )
    show_cleared(chosen, found, labels, model.fields)
    show_erased(chosen, model, documents)


def _as_on_the_page(document: Labelled, model: Model, reader: LabelReader) -> Label:
    """The paper scores which words are labelled, so a slip in the text or in the label does not count against it."""
    pages = LabelledPages(document.text, document.label, model.manifest, reader)
    aligned = {model.fields[target.field]: target.places[0] for target in pages.alignment.targets}
    texts = {
        field.name: pages.aligner.text(place)
        for field, place in aligned.items()
        if field.type is FieldType.TEXT and not field.group
    }
    return replace(document.label, fields=document.label.fields | texts)


if __name__ == "__main__":
    app()
