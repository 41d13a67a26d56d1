"""Decides whether a candidate is worse than the current model, by tests on the documents where they differ."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from pydantic import BaseModel

from pipeline.core.fields import DateOrder, Field
from pipeline.extraction.extractor import Extractor
from pipeline.labels.rows import PAIRS
from pipeline.labels.scoring import Report, Score, score
from pipeline.models.folder import Model
from pipeline.training.corpus import VALIDATION_ONE_IN, Labelled

FEWEST_DOCUMENTS = 5
"""With fewer, no outcome of a sign test is significant."""
ENOUGH_DOCUMENTS = 30
"""With fewer, finding no difference says little."""
LEVEL = 0.05
"""How often a test may take an equal model for a worse one."""
PLUNGE = 0.1
"""A loss of F1 that is too large to risk, though it may be chance."""
GENERATED_MARGINS = (0.02, 0.1)
"""The F1 that a model may lose on generated documents, overall and on a field, as it adapts to real ones."""


def sign_test(more: int, fewer: int) -> float:
    """The chance that tosses of a fair coin split at least so far to the first side."""
    tosses, ways, total = more + fewer, 1, 0
    for tails in range(fewer + 1):
        total += ways
        ways = ways * (tosses - tails) // (tails + 1)
    return total / (1 << tosses)


class FieldChange(BaseModel):
    current: float | None
    """Value F1, from 0 to 1. None where the model lacks the field."""
    candidate: float | None
    better: int
    """Documents on which the candidate has fewer values wrong."""
    worse: int
    level: float = LEVEL
    """Of its sign test."""

    @property
    def loss(self) -> float:
        return (self.current or 0) - (self.candidate or 0)

    @property
    def fell(self) -> bool:
        return sign_test(self.worse, self.better) <= self.level

    @property
    def rose(self) -> bool:
        return sign_test(self.better, self.worse) <= self.level


class Verdict(BaseModel):
    current: str
    candidate: str
    documents: int
    overall: FieldChange
    """Over the current model's fields and pairs, so that a new field cannot make up for a loss."""
    fields: dict[str, FieldChange]
    objections: list[str]
    generated: FieldChange | None = None
    """Overall, on generated documents of other layouts."""

    @property
    def passed(self) -> bool:
        return not self.objections

    @property
    def summary(self) -> str:
        """What the comparison does and does not show, in plain sentences."""
        held_out = f"{self.documents:,} held-out document{'s' * (self.documents != 1)}"
        if self.objections:
            found = f"The new model is worse than {self.current}: {'; '.join(self.objections)}."
        elif self.overall.rose:
            found = f"The new model is better than {self.current} on {held_out}."
        elif self.documents < ENOUGH_DOCUMENTS:
            found = (
                f"With {held_out}, there are too few to tell whether the new model is better or worse than "
                f"{self.current}: that takes about {ENOUGH_DOCUMENTS * VALIDATION_ONE_IN} labelled documents."
            )
        elif all(change.current is None for change in self.fields.values()):
            found = f"The labels give none of the fields of {self.current}, so they cannot compare the two models."
        else:
            found = f"On {held_out}, the new model differs from {self.current} by no more than noise."
        if self.generated:
            before, after = (100 * (f1 or 0) for f1 in (self.generated.current, self.generated.candidate))
            found += f" On generated documents of other layouts, value F1 went from {before:.1f} to {after:.1f}."
        return found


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
    _share_level(changes.values())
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
    """A lower score alone is none: on a few documents, a better model often has one."""
    found = [f"{path} fell by more than noise" for path, change in fields.items() if change.fell]
    if documents < FEWEST_DOCUMENTS:
        return found
    if overall.fell and overall.loss > 0:
        found.append("it is worse overall")
    elif overall.loss > PLUNGE and overall.worse > overall.better + 1:
        found.append(f"it scores {100 * overall.loss:.0f} points lower, though on too few documents to be certain")
    if fields and not any(change.candidate for change in fields.values()):
        found.append("it has no value right")
    return found


def with_generated(verdict: Verdict, generated: Verdict) -> Verdict:
    """Adds the outcome on generated documents, where only a large loss counts."""
    overall_margin, field_margin = GENERATED_MARGINS
    changes = [("the overall score", generated.overall, overall_margin)]
    changes += [
        (path, change, field_margin) for path, change in generated.fields.items() if change.candidate is not None
    ]
    fallen = [name for name, change, margin in changes if change.fell and change.loss > margin]
    found = [f"{', '.join(fallen)} fell on generated documents"] if fallen else []
    return verdict.model_copy(update={"generated": generated.overall, "objections": verdict.objections + found})


def _share_level(changes: Collection[FieldChange]) -> None:
    """Among many fields one falls by chance. Those that changed on enough documents to be significant share LEVEL."""
    testable = sum(change.better + change.worse >= FEWEST_DOCUMENTS for change in changes)
    for change in changes:
        change.level = LEVEL / max(testable, 1)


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

    missed_before, missed_after = (Counter(m.document for m in r.misses if m.field in paths) for r in (before, after))
    return FieldChange(
        current=f1(before) if in_current else None,
        candidate=f1(after) if in_candidate else None,
        better=len(missed_before - missed_after),
        worse=len(missed_after - missed_before),
    )
