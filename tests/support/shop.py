"""Small delivery slips with fields that the bundled model does not have, to train on in seconds."""

import hashlib
import random

from pipeline.core.fields import Field, FieldType
from pipeline.labels.label import Label
from pipeline.training.corpus import Labelled
from tests.support.texts import document

FIELDS = [
    Field("carrier", FieldType.TEXT),
    Field("parcel_no", FieldType.IDENTIFIER),
    Field("shipped", FieldType.DATE),
    Field("postage", FieldType.AMOUNT),
]


def slip(seed):
    """Rows of cells, and the values as a ledger would keep them."""
    dice = random.Random(seed)
    carrier = "".join(dice.choices("BDGKLMNRST", k=3)) + dice.choice(["ano", "ix", "upa"]) + " Freight"
    number, day, month = f"00{dice.randrange(10**5):05}", dice.randint(13, 28), dice.randint(1, 12)
    postage, insurance = (f"{dice.randrange(100, 9999) / 100:.2f}" for _ in range(2))
    rows = [
        ("Parcel", number),
        ("Route", str(dice.randrange(10**6))),
        ("Shipped", f"{day}.{month:02}.2024"),
        ("Postage", postage.replace(".", ",")),
        ("Insurance", insurance.replace(".", ",")),
    ]
    dice.shuffle(rows)
    values = {"carrier": carrier, "parcel_no": number, "shipped": f"2024-{month:02}-{day}", "postage": postage}
    return [(carrier,), *rows], values


def labelled(seed):
    rows, values = slip(seed)
    text = document("\n".join("".join(f"{cell:<16}" for cell in row) for row in rows))
    return Labelled(hashlib.sha256(str(seed).encode()).hexdigest(), text, Label(f"{seed}.pdf", values, row=seed + 1))
