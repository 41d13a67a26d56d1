"""Decides whether a candidate may replace the current model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel

from pipeline.fields.label_rows import PAIRS
from pipeline.fields.schema import DateOrder, Field
from pipeline.fields.scoring import Report, Score, score
from pipeline.models.folder import Model
from pipeline.serving.extractor import Extractor
from pipeline.training.corpus import Labelled

FEWEST_DOCUMENTS = 5
NOISE = 1.64
"""Standard deviations of a sign test: an equal model falls further on a field one time in twenty."""


class FieldChange(BaseModel):
    current: float | None
    """Value F1, from 0 to 1. None where the model lacks the field."""
    candidate: float | None
    better: int
    """Documents that the candidate alone has right."""
    worse: int

    @property
    def fell(self) -> bool:
        return self.worse - self.better > NOISE * math.sqrt(self.worse + self.better)


class Verdict(BaseModel):
    current: str
    candidate: str
    documents: int
    overall: FieldChange
    """Over the current model's fields and pairs, so that a new field cannot make up for a loss."""
    fields: dict[str, FieldChange]
    objections: list[str]

    @property
    def passed(self) -> bool:
        return not self.objections


def unseen(documents: Sequence[Labelled]) -> list[Labelled]:
    """The held-out share, less files that have the text of a training document under other bytes."""
    trained = {_wording(each) for each in documents if not each.held_out}
    return [each for each in documents if each.held_out and _wording(each) not in trained]


def judge(current: Model, candidate: Model, documents: Sequence[Labelled], date_order: DateOrder | None) -> Verdict:
    """`documents` must be ones that neither model trained on."""
    fields = list({field.path: field for field in candidate.fields + current.fields}.values())
    old, new = _paths(current), _paths(candidate)
    before, after = (
        _report(model, fields, PAIRS in old | new, documents, date_order) for model in (current, candidate)
    )
    unlinked = ["it no longer links keys to values"] if PAIRS in old - new else []
    changes = {path: _change(before, after, {path}, path in old, path in new) for path in after.fields | before.fields}
    overall = _change(before, after, old, True, True)
    return Verdict(
        current=current.version,
        candidate=candidate.version,
        documents=len(documents),
        overall=overall,
        fields=changes,
        objections=unlinked + objections(len(documents), overall, changes),
    )


def objections(documents: int, overall: FieldChange, fields: Mapping[str, FieldChange]) -> list[str]:
    found = [f"{path} fell by more than noise" for path, change in fields.items() if change.fell]
    if (overall.candidate or 0) < (overall.current or 0):
        found.append("it is worse overall")
    if not any(change.candidate for change in fields.values()):
        found.append("it has no value right")
    if documents < FEWEST_DOCUMENTS:
        found.append(f"{documents} held-out documents are too few to judge by")
    return found


def _wording(document: Labelled) -> int:
    return hash("".join("".join(line.text.split()) for page in document.text.pages for line in page.lines))


def _paths(model: Model) -> set[str]:
    return {field.path for field in model.fields} | ({PAIRS} if model.manifest.links else set())


def _report(
    model: Model, fields: list[Field], with_pairs: bool, documents: Sequence[Labelled], date_order: DateOrder | None
) -> Report:
    """`with_pairs` has a model that does not link miss every pair, as it does every value of a field it lacks."""
    extractor = Extractor(model)
    extractions = {str(i): extractor.extract(each.text, date_order) for i, each in enumerate(documents)}
    if with_pairs:
        extractions = {name: replace(found, pairs=found.pairs or []) for name, found in extractions.items()}
    labels = [replace(each.label, document=str(i)) for i, each in enumerate(documents)]
    return score(extractions, labels, fields, date_order)


def _change(before: Report, after: Report, paths: set[str], in_current: bool, in_candidate: bool) -> FieldChange:
    def f1(report: Report) -> float:
        return sum((found for path, found in report.fields.items() if path in paths), Score()).value.f1

    missed_before, missed_after = ({m.document for m in r.misses if m.field in paths} for r in (before, after))
    return FieldChange(
        current=f1(before) if in_current else None,
        candidate=f1(after) if in_candidate else None,
        better=len(missed_before - missed_after),
        worse=len(missed_after - missed_before),
    )
