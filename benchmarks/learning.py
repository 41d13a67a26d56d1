"""How accuracy grows with the number of labels, and what retraining on a new vendor costs the old ones."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import typer
from matplotlib.figure import Figure

import pipeline
from benchmarks.sets import SETS, Bench, Part, show
from pipeline.storage.models import load_model
from pipeline.training.finalize import Trial
from pipeline.training.registry import Registry
from pipeline.training.retraining import retrain

COUNTS = (10, 25, 50, 110)

app = typer.Typer()


@app.command()
def curve(
    data: Path, work: Path = Path("work"), plot: Path = Path("docs/learning-curve.svg"), steps: int = 250
) -> None:
    """On the DeepForm invoices: from the bundled model with default settings, and from nothing for `steps` steps."""
    bench, chosen = Bench(data, work), SETS["deepform"]
    test, figure = bench.documents(chosen, chosen.test), Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for start, options in (("the bundled model", {}), ("nothing", {"start_from": "nothing", "steps": steps})):
        scores = []
        for count in COUNTS:
            name = "deepform" if count == COUNTS[-1] and not options else f"deepform-{count}-{start.split()[-1]}"
            source = bench.source(chosen, Part(chosen.train.folder, slice(count)))
            model = load_model(bench.model(name, source, **options))
            report = Trial(model, test, None).report(model.manifest)
            show(f"{count} labels, from {start}", report)
            scores.append(100 * report.overall.value.f1)
        axes.plot(COUNTS, scores, marker="o", label=f"From {start}")
    axes.set(xlabel="Labelled documents", ylabel="Value F1 on the last 40", xticks=COUNTS, ylim=(0, 100))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(plot, metadata={"Date": None})


@app.command()
def vendor(data: Path, work: Path = Path("work"), count: int = 40) -> None:
    """Retrains the SROIE model with a new vendor's invoices, from Katana, and scores it on the receipts again."""
    bench, receipts = Bench(data, work), SETS["sroie"]
    old = bench.source(receipts, receipts.train)
    invoices = replace(SETS["katana"], rename={"invoice_date": "date", "total_gross_worth": "total"})
    new = bench.source(invoices, Part(invoices.train.folder, slice(count)))
    folder = work / "vendor"
    shutil.rmtree(folder, ignore_errors=True)
    for source in (old, new):
        pipeline.extract(source.source, folder / "results", text=source.text)
    rows = [
        {"document": label.document, "fields": {name: label.fields[name] for name in ("date", "total")}}
        for label in new.read_labels()
    ]
    (folder / "new.jsonl").write_text("\n".join(map(json.dumps, rows)))
    before, registry = load_model(bench.model("sroie", old)), Registry(str(folder / "models"))
    registry.add(before)
    registry.promote(before.version, instead_of=None)
    result = retrain(str(folder / "results"), str(folder / "models"), labels=[old.labels, str(folder / "new.jsonl")])
    print(result.message)
    for title, model in (("before", before), ("after", registry.model(result.verdict.candidate))):
        for name, chosen in (("old vendors", receipts), ("new vendor", invoices)):
            show(f"{name}, {title}", Trial(model, bench.documents(chosen, chosen.test), None).report(model.manifest))


if __name__ == "__main__":
    app()
