"""A vendor list, as accounting systems export it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from pydantic import BaseModel

from pipeline.core.errors import TcpnError
from pipeline.labels.rows import Cells
from pipeline.storage.cells import without_controls
from pipeline.storage.store import read_bytes

_VENDOR = "(?:vendor|supplier|creditor|payee|lieferant(?:en)?|kreditor(?:en)?|fournisseur|proveedor|leverancier"
_VENDOR += "|crediteur(?:en)?|fornitore|relatie|businesspartner|bp|card)"
_NUMBER = "(?:id|no|nr|n|num|number|nummer|numero|code|codigo|codice|key|ref|reference|account|konto|compte)"
_HEADERS = {
    "id": [
        f"{_VENDOR}{_NUMBER}{{1,2}}|{_NUMBER}(?:de|du|del)?{_VENDOR}|lifnr|liefnr|krednr",
        "no|nr|number|nummer|numero|code|codigo|codice|konto|ac|account(?:ref|reference|code)|ref|reference",
        "(?:internal|contact|partner)?id",
        "account(?:no|number)?|kontonummer|compte|cuenta",
    ],
    "name": [
        f"{_VENDOR}(?:name|naam)1?|(?:name|nom|nombre)(?:de|du|del)?{_VENDOR}|(?:name|naam|nom|nombre|nome)1?"
        "|(?:company|legal|business|display|trading|organi[sz]ation|account|firmen|bedrijfs)(?:name|naam)"
        "|company|firma|unternehmen|societe|empresa|ra(?:is|z)onsociale?|ragionesociale|nameadressattyp.*"
        "|kurzbezeichnung|searchname|alias(?:es)?",
        "contactname|bezeichnung|beschriftung|intitule",  # Beside a company's name, a contact's is a person's.
    ],
    "party": [_VENDOR],
    "tax": [
        f"{_VENDOR}?(?:eu|n|no|numero|numerode)?(?:vat|tax|ust|umsatzsteuer|steuer|tva|btw|gst|mwst|partitaiva|piva)"
        "(?:reg|registration|id|ident|identification|identifikations|intracom|intracommunautaire|no|nr|number|nummer)*"
        r"\d?|uid(?:nr|nummer)?|tin|ein|abn|gstin|nif|cif|nifcif|cifnif|nip|dic|siret|siren|stceg|stcd\d"
    ],
    "country": ["euland"],
    "iban": [r".*iban.*|bank(?:account(?:no|number)?|verbindung|rekening)\d?"],
}
"""By role, patterns for a header's letters and digits. Only the first that any column matches is used."""
_IBAN = re.compile(r"[A-Z]{2}\d\d[A-Z\d]{11,30}")


class Vendor(BaseModel):
    id: str
    names: list[str] = []
    tax_ids: list[str] = []
    ibans: list[str] = []


def read_vendors(location: str) -> list[Vendor]:
    """Rows with the same id are one vendor, as when it has two accounts. Without an id, the name is the id."""
    from pipeline.labels.label import file_rows  # Slow to import, and every query needs `Vendor`.

    headers: dict[str, None] = {}

    def wanted(header: str) -> str:
        key = re.sub(r"[^a-z\d]", "", unicodedata.normalize("NFKD", header.lower().replace("#", "no")))
        is_wanted = any(re.fullmatch(pattern, key) for patterns in _HEADERS.values() for pattern in patterns)
        headers.update({key: None} if is_wanted else {})
        return key * is_wanted

    rows = [row.cells for row in file_rows(read_bytes(location), location, wanted)]
    columns = _columns([key for key in headers if any(row.get(key) for row in rows)], rows)
    if not columns["name"]:
        raise TcpnError(
            f"{location} names no vendor: it needs a row for each, under the headers vendor_id, name, tax_id and iban."
        )
    vendors: dict[str, Vendor] = {}
    for row in rows:
        cells = {role: [cell for key in keys if (cell := row.get(key))] for role, keys in columns.items()}
        if (ids := cells["id"] or cells["name"]) and (cells["name"] or cells["tax"] or cells["iban"]):
            _add(vendors.setdefault(ids[0], Vendor(id=ids[0])), cells)
    return list(vendors.values())


def count_listed(vendors: Sequence[Vendor]) -> dict[str, int]:
    """So that a user sees whether the columns were understood."""
    return {
        "vendors": len(vendors),
        "tax_ids": sum(bool(vendor.tax_ids) for vendor in vendors),
        "ibans": sum(bool(vendor.ibans) for vendor in vendors),
    }


def _columns(headers: list[str], rows: list[Cells]) -> dict[str, list[str]]:
    columns = {}
    for role, patterns in _HEADERS.items():
        matches = ([key for key in headers if re.fullmatch(pattern, key)] for pattern in patterns)
        columns[role] = next(filter(None, matches), [])
    for key in columns.pop("party"):  # A column called Vendor holds numbers in some systems, and names in others.
        holds_numbers = all(re.fullmatch(r"\S*\d\S*", cell) for row in rows if (cell := row.get(key)))
        columns["id" if holds_numbers else "name"].insert(0, key)
    return columns | {"id": columns["id"][:1]}


def _add(vendor: Vendor, cells: Mapping[str, list[str]]) -> None:
    country = "".join(cells["country"][:1])  # DATEV keeps a VAT number's first two letters apart.
    tax_ids = [country * number[0].isdigit() + number for number in _codes(cells["tax"]) if re.search(r"\d{4}", number)]
    names = [" ".join(without_controls(name).split()) for name in cells["name"]]
    vendor.names = list(dict.fromkeys(vendor.names + names))
    vendor.tax_ids = list(dict.fromkeys(vendor.tax_ids + tax_ids))
    vendor.ibans = list(dict.fromkeys(vendor.ibans + list(filter(_IBAN.fullmatch, _codes(cells["iban"])))))


def _codes(cells: Iterable[str]) -> list[str]:
    """A cell may list several."""
    parts = (part for cell in cells for part in re.split(r"[,;|\n]", cell.upper()))
    return [re.sub(r"^IBAN|[^A-Z\d]", "", part.strip()) for part in parts]
