"""The parties' names that the document bears out. A slogan, a title or a department is seldom one of those."""

from collections.abc import Sequence

from pipeline.core.fields import Extraction
from pipeline.values.names import DOMAIN, LEGAL_FORM
from pipeline.values.parsing import ascii_words, text_key

_NAMES = ("vendor_name", "customer_name")
_ALIKE = 5
"""Letters at the start of a name and of a domain."""


def corroborated_names(extraction: Extraction, lines: Sequence[str]) -> set[str]:
    """The fields whose name has a legal form, or begins as a web or mail domain of the document does."""
    domains = [text_key(found["name"]) for line in lines if "." in line for found in DOMAIN.finditer(line)]

    def is_borne_out(name: str) -> bool:
        key = text_key(ascii_words(name))
        is_domain = any(len(each) > 2 and key.startswith(each[:_ALIKE]) for each in domains)
        return is_domain or (len(name.split()) > 1 and bool(LEGAL_FORM.search(name)))

    return {name for name in _NAMES if (found := extraction.fields.get(name)) and is_borne_out(found.text)}
