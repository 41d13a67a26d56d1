"""What each part adds, on the SROIE receipts read from images. Figures are exact F1/value F1."""

from pathlib import Path
from unittest.mock import patch

import typer

from benchmarks.sets import SETS, Bench, show
from pipeline.core.fields import Mode
from pipeline.labels.field_settings import resolve_fields
from pipeline.models.tcpn.encoder import ABLATIONS
from pipeline.storage.models import load_model
from pipeline.training.architectures import starting_from
from pipeline.training.finalize import Trial, finalize
from pipeline.training.loop import fit
from pipeline.training.tcpn.config import TcpnConfig
from pipeline.training.tcpn.initial_weights import initial_weights
from pipeline.training.trainer import Settings, prepare


def main(data: Path, work: Path = Path("work"), steps: int = 300) -> None:
    """The encoder's parts and pre-training are compared in short runs, in Tag mode and without known values."""
    bench, chosen = Bench(data, work), SETS["sroie"]
    documents, test = bench.documents(chosen, chosen.train), bench.documents(chosen, chosen.test)
    fields, _ = resolve_fields([each.label for each in documents])
    runs = [("whole", None, ()), *((f"without {part}", None, (part,)) for part in ABLATIONS)]
    for title, base, without in [*runs, ("whole, from the bundled model", load_model(), ())]:
        manifest, builder = prepare(documents, fields, Settings(architecture=starting_from(base)), lambda *_: None)
        manifest.date_order = builder.date_order()
        for entry in manifest.fields:
            entry.known_values = []
        config = TcpnConfig(manifest, initial_weights(manifest, base, builder.examples), steps, without=without)
        model = finalize(config, fit(config, builder.examples), [])
        show(title, Trial(model, test, None).report(model.manifest))

    model = load_model(bench.model("sroie", bench.source(chosen, chosen.train)))
    trial = Trial(model, test, None)
    for mode in Mode:
        for known in (False, True):
            manifest = model.manifest.model_copy(deep=True)
            for entry in manifest.fields:
                entry.mode, entry.known_values = mode, entry.known_values if known else []
            show(
                f"default training, {mode} mode, {'with' if known else 'without'} known values", trial.report(manifest)
            )

    invoices, bundled = SETS["zugferd"], load_model()
    trial = Trial(bundled, bench.documents(invoices, invoices.test), None)
    show("bundled model on ZUGFeRD", trial.report(bundled.manifest))
    with patch.multiple("pipeline.extraction.invoices.consistency", PROOF=1.0, HINT=1.0):
        show("the same, without checks choosing among candidates", trial.report(bundled.manifest))


if __name__ == "__main__":
    typer.run(main)
