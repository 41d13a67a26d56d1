"""Random changes to a DEST, among so few values that documents bear on each other in every way."""

import random
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import count

from pipeline.core.fields import DateOrder, Field, FieldType, FieldValue
from pipeline.extraction.parties.captions import Captioned
from pipeline.extraction.parties.clues import Clues
from pipeline.storage.forgetting import erase, find_doomed
from pipeline.storage.reviewing import Reviewer
from pipeline.storage.store import open_store
from pipeline.storage.vendor_lists import Vendor
from pipeline.synthetic.fields import FIELDS as ALL_FIELDS
from tests.support.results import add_results, add_revisions, result, subject

NAMED = "document_type vendor_name vendor_tax_id iban customer_name invoice_number date currency total"
FIELDS = [field for field in ALL_FIELDS if field.path in NAMED.split()]
FIELDS += [Field("customer_tax_id", FieldType.IDENTIFIER)]
COMPANY = "Helix Werke GmbH"
SPELLINGS = [
    ["Acme {} GmbH", "Acme {}", "Acne {} GmbH"],
    ["Borealis {} Ltd", "Boreolis {} Ltd", "Borealis {} Paper"],
    ["Cobalt {} AG", "Kobalt {} AG"],
    ["Delta {} Inc"],
]
BOX = (0.1, 0.2, 0.3, 0.4)


class Branch:
    """Each has vendors of its own, so one comparison checks a change in every branch."""

    def __init__(self, dest, number, seed):
        self.dest, self.dice = str(dest), random.Random(f"{seed} {number}")
        self.clerk, self.number = Reviewer("ana", open_store(self.dest), FIELDS), number
        self.names = (f"{number}-{serial}.pdf" for serial in count())
        self.spellings = [[name.format(chr(97 + number) * 2) for name in names] for names in SPELLINGS]
        self.tax_ids = [f"DE{number + 10}{str(digit) * 7}" for digit in range(1, 6)]
        accounts = [f"37040044{number:05d}{digit:05d}" for digit in range(4)]
        self.ibans = [f"DE{98 - int(f'{account}131400') % 97:02d}{account}" for account in accounts]
        self.rows, self.decisions, self.vendors = [], [], []

    def change(self):
        weights = {"run": 4, "confirm": 7, "correct": 2, "reject": 1, "split": 1, "undo": 3, "redo": 2}
        weights |= {"copy": 1, "save_again": 1, "list_vendors": 2}
        [name] = self.dice.choices(list(weights), list(weights.values()))
        getattr(self, name)()
        return name

    def run(self, documents=2):
        self._add([self._read(next(self.names)) for _ in range(documents)])

    def copy(self):
        name = next(self.names)
        self._add([replace(self._row(), source=f"/in/{name}", document=name, extracted_at=self._now())])

    def save_again(self):
        old, content = self._row(), result(f"saved {next(self.names)}", {}).sha256
        new = self.dice.choice([old, self._read(old.document)])
        self._add([replace(new, sha256=content, extracted_at=self._now())])

    def redo(self):
        old = self._row()
        add_revisions(
            self.dest, [replace(self._read(old.document), sha256=old.sha256, extracted_at=self._now())], FIELDS
        )

    def confirm(self):
        row = self._row()
        shown = {name: found.value for name, found in row.extraction.fields.items()} if self._chance(0.7) else {}
        self._note(row, self.clerk.correct(subject(row), shown | self._corrections(row), confirm=True))

    def correct(self):
        self._note(row := self._row(), self.clerk.correct(subject(row), self._corrections(row)))

    def reject(self):
        self._note(row := self._row(), self.clerk.reject(subject(row), "duplicate"))

    def split(self):
        self._note(row := self._row(), self.clerk.split(subject(row), {(1, 1): {}, (2, 2): {"total": Decimal(7)}}))

    def undo(self):
        if self.decisions:
            row, decision = self.decisions.pop(self.dice.randrange(len(self.decisions)))
            self.clerk.undo(subject(row), decision)

    def list_vendors(self):
        """It adds, changes or removes one."""
        number = self.dice.randrange(len(SPELLINGS))
        id_, names = f"V{self.number}-{number}", [self.dice.choice(self.spellings[number])]
        tax_ids, ibans = [self._code(self.tax_ids, number)], [self._code(self.ibans, number)]
        vendor = Vendor(id=id_, names=names, tax_ids=list(filter(None, tax_ids)), ibans=list(filter(None, ibans)))
        self.vendors = [each for each in self.vendors if each.id != id_] + [vendor] * self._chance(0.8)

    def forget(self):
        erase(self.dest, doomed := find_doomed(self.dest, f"sha256 = '{self._row().sha256}'"))
        self.rows = [row for row in self.rows if row.sha256 not in doomed.contents]
        self.decisions = [each for each in self.decisions if each[0].sha256 not in doomed.contents]

    def _read(self, name):
        pick, chance = self.dice.choice, self._chance
        vendor = self.dice.randrange(len(SPELLINGS))
        spellings = self.spellings[vendor]
        day, total = (
            date(2025, self.dice.randint(1, 3), self.dice.randint(1, 2)),
            Decimal(pick([0, -5, *range(10, 16)])),
        )
        values = {
            "document_type": pick(["invoice"] * 6 + ["receipt", "quote"]),
            "vendor_name": pick(spellings) if chance(0.85) else pick([None, COMPANY]),
            "vendor_tax_id": self._code(self.tax_ids, vendor),
            "iban": self._code(self.ibans, vendor),
            "customer_name": COMPANY if chance(0.95) else pick(pick(self.spellings)),
            "customer_tax_id": None if chance(0.98) else pick(self.tax_ids),
            "invoice_number": f"{self.number + 20}-{self.dice.randrange(30)}" if chance(0.9) else None,
            "date": day,
            "currency": pick(["EUR", "EUR", "USD", None]),
            "total": total,
        }
        if self.rows and chance(0.15):
            values = {field: found.value for field, found in self._row().extraction.fields.items()}
        values = {field: value for field, value in values.items() if value is not None}
        unsure = [field for field in ("vendor_name", "invoice_number", "total") if field in values and chance(0.3)]
        reasons = [f"low_confidence:{field}" for field in unsure] + ["tax_id_mismatch"] * chance(0.3)
        reasons += [
            f"missing:{field}" for field in ("vendor_name", "invoice_number", "currency") if field not in values
        ]
        row = result(name, values, pages=2, reasons=reasons, day=self.dice.random() * 3)
        fields = row.extraction.fields
        fields |= {field: replace(fields[field], confidence=0.4) for field in unsure}
        fields["date"] = replace(fields["date"], text=f"{values['date']:%d/%m/%Y}")
        rival = pick(spellings)
        rivals = {"vendor_name": [FieldValue(rival, rival, "read", 0.2, 1, BOX)]} if chance(0.5) else {}
        amounts = dict(zip(self.dice.sample(["total", "due", "cash"], 2), [values["total"], total + 100], strict=True))
        captioned = [Captioned(f"amount {caption}", str(at), at, 1, BOX, 1) for caption, at in amounts.items()]
        currencies = [values["currency"]] if "currency" in values else None
        clues = Clues(chance(0.7), pick(spellings), list(DateOrder), currencies, captioned)
        return replace(row, extraction=replace(row.extraction, rivals=rivals), clues=clues if chance(0.9) else None)

    def _corrections(self, row):
        other, day = self._read("").extraction.fields, row.extraction.fields["date"].value
        changes = {name: found.value for name, found in other.items()} | {"date": date(2025, day.day, day.month)}
        changes["total"] = abs(row.extraction.fields["total"].value) + self.dice.choice([0, 100])
        return {name: value for name, value in changes.items() if self._chance(0.12)}

    def _code(self, codes, vendor):
        """Mostly the vendor's own."""
        return self.dice.choice([codes[vendor]] * 4 + [None, None, self.dice.choice(codes)])

    def _add(self, rows):
        add_results(self.dest, rows, FIELDS)
        self.rows += rows

    def _note(self, row, decision):
        self.decisions.append((row, decision))

    def _row(self):
        return self.dice.choice(self.rows)

    def _chance(self, share):
        return self.dice.random() < share

    def _now(self):
        return datetime.now(UTC)
