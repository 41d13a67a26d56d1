"""A company's name as it is compared. The view's SQL has the same rules, and a test holds the two together."""

import re
import unicodedata
from typing import NamedTuple

_LETTERS = str.maketrans({"ß": "ss", "æ": "a", "ø": "o", "ł": "l", "đ": "d", "ı": "i"})
_LOOKALIKES = str.maketrans("01l58", "oiisb", " ")
_LEGAL_FORM = re.compile(
    r"(?: ?(?:gmbh|sdn ?bhd|ltd)| (?:ab|ag|aps|as|bhd|bv|bvba|co|corp|eg|ek|eurl|ev|gbr|inc|kft|kg|kgaa|lda|llc|llp|lp"
    r"|mbh|nv|ohg|oy|plc|pte|pty|pvt|sa|sarl|sas|sau|se|sl|slu|sp ?z ?o ?o|spa|srl|sro|ug|vof))+$"
)
_SHORT_FORMS = {
    "limited": "ltd",
    "incorporated": "inc",
    "corporation": "corp",
    "company": "co",
    "berhad": "bhd",
    "s b": "sdn bhd",
}


class Name(NamedTuple):
    stem: str
    """Without the legal form, and with the letters that OCR confuses made alike."""
    form: str

    def is_same(self, other: "Name") -> bool:
        """A name without a legal form is the same as one with any."""
        return self.stem == other.stem and (self.form == other.form or not (self.form and other.form))


def parse_name(text: str) -> Name:
    words = _words(text)
    stem = _LEGAL_FORM.sub("", words) or words
    return Name(stem.translate(_LOOKALIKES), words[len(stem) :].replace(" ", ""))


def _words(text: str) -> str:
    """Without accents, punctuation or a registration number in brackets, and with `ü`, `ue` and `u` made alike."""
    bare = "".join(char for char in unicodedata.normalize("NFD", text.lower()) if unicodedata.category(char)[0] != "M")
    bare = re.sub(r"\([^)]*\d[^)]*\)|[.'’]", "", unicodedata.normalize("NFC", bare).translate(_LETTERS))
    words = " ".join(word for word in re.findall(r"[^\W_]+", bare) if word not in ("the", "and", "und", "et"))
    for long, short in _SHORT_FORMS.items():
        words = f"{words} ".replace(f" {long} ", f" {short} ").strip()
    return re.sub(r"([^aeq]u|[ao])e", r"\1", words)
