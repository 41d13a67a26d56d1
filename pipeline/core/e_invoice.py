"""What an e-invoice states, whichever syntax it came in."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class EInvoice:
    """Under the bundled model's field names. Dates are ISO 8601, and amounts have a point and their final sign.

    A value that the XML spells in a way that its standard forbids is kept as it is spelled.
    """

    fields: dict[str, str | None]
    """None where the XML rules a value out. A field of which it says nothing has no entry."""
    groups: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    accounts: list[str] = field(default_factory=list)
    """Every IBAN that it may be paid to, in compact form."""
    debited_accounts: list[str] = field(default_factory=list)
    """The customer's, for a direct debit."""
    charges: list[list[str]] = field(default_factory=list)
    """The caption and the amount of what leads from the lines to the subtotal."""
    settlements: list[list[str]] = field(default_factory=list)
    """The same, from the total to the amount due."""
    details: list[list[str]] = field(default_factory=list)
    """The caption and the text of what no field holds, but a reviewer may want to read."""
    type_doubt: str | None = None
    """A sentence, if the type code and the amounts do not settle the document's type."""
