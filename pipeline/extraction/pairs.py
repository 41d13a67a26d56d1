"""From linked stretches of text to a document's pairs."""

import math
from collections.abc import Sequence

from pipeline.core.fields import FieldValue, Pair
from pipeline.core.text import DocumentText
from pipeline.models.common.candidates import Candidate, Link


def settle_pairs(links: Sequence[Link], text: DocumentText) -> list[Pair]:
    """In reading order. A confidence is the product of the chances of the role, the link and the reading."""

    def found(part: Candidate, link: Link) -> FieldValue:
        confidence = (1 - part.doubt) / (1 + math.exp(-part.score)) / (1 + math.exp(-link.score))
        box = text.pages[part.page].displayed(part.box)
        return FieldValue(part.text, part.text, "read", confidence, part.page + 1, box)

    ordered = sorted(links, key=lambda link: (link.key.page, link.key.rows[0], link.key.box[0], link.value.rows[0]))
    return [Pair(found(link.key, link), found(link.value, link)) for link in ordered]
