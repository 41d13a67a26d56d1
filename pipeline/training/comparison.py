"""Compares a trained model with its base, for training and retraining alike."""

from collections.abc import Sequence

from pipeline.core.fields import DateOrder
from pipeline.core.progress import StageProgress
from pipeline.models.folder import Model
from pipeline.synthetic.scope import Scope
from pipeline.training.corpus import Labelled
from pipeline.training.gate import Verdict, judge, unseen, with_generated
from pipeline.training.generated import generated_documents
from pipeline.training.replay import knows_generated_fields

GENERATED = 60
UNSEEN_SEED = 10**9
"""No training generates a document from this seed or a later one."""


def compare(
    base: Model, model: Model, documents: Sequence[Labelled], date_order: DateOrder | None, progress: StageProgress
) -> Verdict:
    """On the held-out share of `documents`, and on generated ones, which show what it forgot about other layouts."""
    progress("Comparing", 0, 1)
    verdict = judge(base, model, unseen(documents), date_order)
    if knows_generated_fields(base.manifest) and knows_generated_fields(model.manifest):
        generated = [
            document for document, _ in generated_documents(GENERATED, 0, UNSEEN_SEED, Scope.of(base.manifest))
        ]
        # One order for both, or the model that has learnt one would settle dates that the other leaves open.
        verdict = with_generated(verdict, judge(base, model, generated, DateOrder.DMY))
    progress("Comparing", 1, 1)
    return verdict
