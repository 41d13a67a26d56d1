"""What a document's language, currencies and addresses say about where it comes from."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_territory_currencies

from pipeline.core.fields import DateOrder
from pipeline.values.currencies import currency_readings, find_currencies, home_territories
from pipeline.values.identifiers import issuing_countries

_STATES = (
    "A[KLRZ]|C[AOT]|DC|DE(?= 19)|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|"
    "N[CDEHJMVY]|O[HKR]|PA|RI|S[CD]|T[NX]|UT|V[AT]|W[AIVY]"
)
_STATE_NAMES = (
    "Alabama|Alaska|Arizona|Arkansas|California|Colorado|Connecticut|Delaware|Florida|Georgia|Hawaii|Idaho|Illinois|"
    "Indiana|Iowa|Kansas|Kentucky|Louisiana|Maine|Maryland|Massachusetts|Michigan|Minnesota|Mississippi|Missouri|"
    "Montana|Nebraska|Nevada|New (?:Hampshire|Jersey|Mexico|York)|(?:North|South) (?:Carolina|Dakota)|Ohio|Oklahoma|"
    "Oregon|Pennsylvania|Rhode Island|Tennessee|Texas|Utah|Vermont|Virginia|Washington|Wisconsin|Wyoming"
)
_PROVINCES = (
    "(?i:AB|BC|MB|NB|NL|NS|ON|PE|QC|SK|Alberta|British Columbia|Manitoba|New Brunswick|Nova Scotia|Ontario|Qu[eé]bec|"
    "Saskatchewan|Canada)"
)
_INDIAN_STATES = (
    "Pradesh|Assam|Bihar|Delhi|Goa|Gujarat|Haryana|Jharkhand|Karnataka|Kerala|Maharashtra|Odisha|Rajasthan|Tamil ?Nadu|"
    "Telangana|Uttarakhand|West Bengal"
)
_MALAYSIAN_STATES = (
    "Johor|Kedah|Kelantan|Kuala Lumpur|Melaka|Negeri Sembilan|Pahang|Penang|Perak|Perlis|Pulau Pinang|Putrajaya|Sabah|"
    "Sarawak|Selangor|Terengganu"
)
_US_ADDRESSES = (
    rf"[A-Za-z], ?(?:{_STATES}),? {{0,2}}\d{{5}}(?!\d)",
    rf"[A-Za-z][a-z]\.? (?:{_STATES}),? \d{{5}}$",
    rf"\b(?:{_STATES}),? \d{{5}}-\d{{4}}\b",
    rf"[A-Za-z], ?(?:(?i:{_STATES})|N\. ?[CHJMY]|D\. ?C)\.,? \d{{5}}(?!\d)",
    rf"(?<!Baja )(?<!BAJA )\b(?i:{_STATE_NAMES}),? {{1,2}}\d{{5}}(?:-\d{{4}})?(?:$|,? US)",
)
_ADDRESSES = {
    "US": re.compile("|".join(_US_ADDRESSES), re.MULTILINE),
    "GB": re.compile(r"\b[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}$(?<!\d[GMT]B)(?<!\d(?:PL|EA|LB|FT))", re.MULTILINE),
    "CA": re.compile(rf"\b(?:{_PROVINCES})\)?,? +[A-Z]\d[A-Z] ?\d[A-Z]\d\b|\b\d{{9}} ?RT ?000\d\b"),
    "AU": re.compile(r"\b(?:NSW|VIC|QLD|TAS|ACT),? \d{4}\b|\bABN:? ?\d\d ?\d{3}"),
    "NL": re.compile(r"(?:^|, )[1-9]\d{3} (?!S[ADS])[A-Z]{2},? {1,2}[A-Z'][a-z-]{3}[^\d\n]*$", re.MULTILINE),
    "BR": re.compile(r"\bCEP:? ?\d\d\.?\d{3}-\d{3}\b"),
    "IN": re.compile(rf"\b(?:{_INDIAN_STATES})\W{{1,3}}\d{{3}} ?\d{{3}}\b", re.IGNORECASE),
    "MY": re.compile(rf"\b\d{{5}}\D{{1,40}}\b(?:{_MALAYSIAN_STATES})\b", re.IGNORECASE),
    "JP": re.compile(r"[ぁ-ん]{2}|請求書|領収"),
    "KR": re.compile(r"[가-힣]{2}"),
    "CN": re.compile(r"增值税|纳税人"),
}
_WORDS = {
    # Words of trade and legal forms that English does not share. The country stands for its language.
    "DE": "rechnung rechnungsnummer rechnungsdatum quittung mwst gesamtbetrag gutschrift gmbh",
    "FR": "facture tva siret",
    "NL": "factuur factuurnummer factuurdatum kvk totaal",
    "ES": "factura fecha",
    "IT": "fattura scontrino imponibile",
    "PT": "fatura contribuinte",
    "BR": "cnpj",
    "PL": "sprzedawca nabywca",
    "MY": "sdn bhd berhad jumlah",
    "SG": "pte",
    "IN": "gstin",
}
# Names that are as often a person, a dish, a material or a place in the United States.
_NOT_ONLY_COUNTRIES = {"GE", "JO", "TD", "TR", "JE", "CL", "CN", "GN", "PA", "CU", "LB", "PE", "JM", "ML", "TG", "MX"}
# Codes that are also words or common abbreviations.
_NOT_ONLY_CURRENCIES = re.compile(r"ALL|AMD|BAM|BOB|COP|CUP|DOP|GEL|KGS|MAD|MOP|PEN|PHP|RON|RUB|SOS|STD|SVC|TOP|TRY")
_NOT_ONLY_MARKS = {"r", "ft", "fr", "tl", "lei", "rs", "rp", "kr"}
_THOUSANDS = re.compile(r"(?i:rp)\.? ?\d{1,3}[.,]\d{3}|(?<=\d[., ]\d{3} )Ft")
"""Before or after thousands, these two marks are money."""
_MIXED_HABITS = {"CA", "PH", "ZA", "KE"}
_SYMBOL_IN_USE = re.compile(r"\d ?[^\w\s](?!\S)|(?<!\S)[^\w\s] ?\d\d?")
_PRICE_BESIDE = re.compile(r"\d[.,]\d\d(?!\d)|\d[.,]\d{3}")


@cache
def _countries() -> dict[str, str]:
    names = {name.casefold(): code for code, name in Locale("en").territories.items() if code.isalpha()}
    names = {name: code for name, code in names.items() if code not in _NOT_ONLY_COUNTRIES}
    return names | {"usa": "US", "united states of america": "US", "uk": "GB", "deutschland": "DE", "schweiz": "CH"}


@cache
def _territories_by_word() -> dict[str, str]:
    return {word: territory for territory, words in _WORDS.items() for word in words.split()}


def firm_countries(lines: Sequence[str]) -> set[str]:
    """Countries shown by a postcode, by a name that ends an address, or by a tax number or an IBAN."""
    text = "\n".join(lines)
    found = {territory for territory, pattern in _ADDRESSES.items() if pattern.search(text)}
    endings = (line.rpartition(",")[2].strip(" .0123456789").casefold() for line in lines)
    return found | issuing_countries(text) | {_countries()[ending] for ending in endings if ending in _countries()}


def language_territories(lines: Sequence[str]) -> set[str]:
    """A country for each language. It tells habits, and no currency: German is written in Switzerland too."""
    words = _territories_by_word()
    return {words[word] for word in words.keys() & re.findall(r"[^\W\d_]+", "\n".join(lines).casefold())}


def named_currencies(lines: Sequence[str]) -> set[str]:
    """Currencies shown beside a price or in brackets. Elsewhere a mark may be a word, or noise."""
    found: set[str] = set()
    for line in lines:
        for start, end in find_currencies(line):
            mark = line[start:end]
            if (
                mark.lower() in _NOT_ONLY_MARKS and not _THOUSANDS.match(line, start)
            ) or _NOT_ONLY_CURRENCIES.fullmatch(mark):
                continue
            is_money = (
                mark in ("USD", "EUR", "GBP")
                or line[start - 1 : end + 1] == f"({mark})"
                or _PRICE_BESIDE.search(line, max(start - 9, 0), end + 12)
                or (not mark.isalpha() and _SYMBOL_IN_USE.search(line, max(start - 2, 0), end + 2))
            )
            if is_money and len(codes := currency_readings(mark)) == 1:
                found |= codes
    return found


def currency_territories(codes: set[str]) -> set[str]:
    """One country for each currency. The US dollar is billed everywhere, so it shows none."""
    homes = home_territories()
    return {"DE" if code == "EUR" else code[:2] for code in codes - {"USD"} if code == "EUR" or code[:2] in homes[code]}


@cache
def habits(territory: str) -> tuple[DateOrder | None, str | None]:
    """A country's date order and decimal mark. None where it has several or CLDR has none."""
    if territory in _MIXED_HABITS:
        return None, None
    try:
        locale = Locale.parse(f"und_{territory}")
    except UnknownLocaleError:
        return None, None
    letters = "".join(dict.fromkeys(re.findall("[DMY]", locale.date_formats["short"].pattern.upper())))
    return DateOrder.__members__.get(letters), get_decimal_symbol(locale)


def local_currencies(territories: Iterable[str], day: date | None = None) -> frozenset[str]:
    """Those that were legal tender there on that day, or are today."""
    return frozenset(code for territory in territories for code in get_territory_currencies(territory, day))
