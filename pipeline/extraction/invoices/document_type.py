"""A document's type, from the model's chances and from what the document calls itself."""

from collections.abc import Mapping

from pipeline.core.fields import FieldValue
from pipeline.core.text import DocumentText
from pipeline.extraction.invoices.credit_notes import demand_evidence
from pipeline.extraction.invoices.look_alikes import weigh_look_alikes
from pipeline.extraction.invoices.titles import find_titles


def settle_type(proposed: Mapping[str, float], text: DocumentText, total: FieldValue | None) -> FieldValue:
    titles = list(find_titles(text))
    chances = demand_evidence(weigh_look_alikes(proposed, titles, text), titles, text, total)
    choice = max(chances, key=chances.__getitem__)
    return FieldValue(choice, choice, "predicted", chances[choice], None, None)
