"""Who the vendor is, with and without a list, and whether its account is known."""

from datetime import date

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline import TcpnError, query
from pipeline.extraction.parties.names import parse_name
from pipeline.storage.parties import read_parties, remember_parties
from pipeline.storage.store import open_store
from pipeline.storage.vendor_lists import Vendor
from pipeline.storage.view_sql import STEPS
from tests.support.books import IBAN, OTHER_IBAN, books, clerk, column, confirm, invoice
from tests.support.results import add_results, subject

VAT, OTHER_VAT = "DE811907980", "DE136695976"
LIST = [
    Vendor(id="1", names=["NORDLICHT BUERO"], tax_ids=[VAT], ibans=[IBAN]),
    Vendor(id="2", names=["Kessler Maschinenbau GmbH"], tax_ids=[OTHER_VAT]),
    Vendor(id="3", names=["PIONEER CLOUD"]),
    Vendor(id="4", names=["Müller GmbH"]),
    Vendor(id="5", names=["Mueller GmbH"]),
]


def give(dest, company=None, vendors=None):
    remember_parties(open_store(str(dest)), company, vendors)


def groups(rows):
    ids = column(rows, "vendor_id")
    return {frozenset(name for name in ids if ids[name] == each) for each in ids.values()}


def test_spellings_of_one_vendor_share_an_id(tmp_path):
    names = {
        "a": ("Nordlicht Bürobedarf GmbH", VAT),
        "b": ("NORDLICHT BUEROBEDARF GMBH", None),
        "c": ("Nordlicht Bürobedarf", None),
        "d": ("Nordlicht Burobedart GmbH", "DE 811 907 980"),
        "e": ("Nordlicht Bau GmbH", OTHER_VAT),
        "f": ("Harlow & Finch Limited", None),
        "g": ("Harlow and Finch Ltd.", None),
        "h": ("Harlow & Finch Inc.", None),
        "i": (None, None),
    }
    add_results(tmp_path, [invoice(key, vendor_name=name, vendor_tax_id=vat) for key, (name, vat) in names.items()])
    rows = books(tmp_path)
    assert groups(rows) == set(map(frozenset, ["abcd", "e", "fg", "h"]))
    assert {key: row["vendor_name"] for key, row in rows.items()} == {key: name for key, (name, _) in names.items()}
    later = {"vendor_name": "Nordlicht Bürobedarf", "date": date(2025, 6, 1), "day": 9}
    add_results(tmp_path, [invoice(f"later {n}", **later) for n in range(5)])
    assert books(tmp_path)["a"]["vendor_id"] == rows["a"]["vendor_id"]


def test_the_customers_tax_number_joins_no_vendors(tmp_path):
    names = ["Acme GmbH", "Bolt AG", "Crane KG", "Delta SE"]
    add_results(tmp_path, [invoice(name, vendor_name=name, vendor_tax_id=VAT) for name in names])
    assert len(groups(books(tmp_path))) == 4


def test_a_list_is_matched_by_tax_number_iban_and_name(tmp_path):
    shown = {
        "tax": {"vendor_name": "NB Office", "vendor_tax_id": "811 907 980"},
        "iban": {"vendor_name": "Polar Paper", "iban": "DE89 3704 0044 0532 0130 00"},
        "name": {"vendor_name": "KESSLER MASCHINENBAU"},
        "cut short": {"vendor_name": "Pioneer Cloud Services Inc."},
        "no name": {"vendor_name": None, "vendor_tax_id": OTHER_VAT, "reasons": ["missing:vendor_name"]},
        "unlisted": {"vendor_name": "Pioneer Seeds Ltd"},
        "two fit": {"vendor_name": "Müller GmbH"},
        "namesake": {"vendor_name": "Kessler Maschinenbau GmbH", "vendor_tax_id": "DE284519637"},
        "crossed": {"vendor_name": "Kessler Maschinenbau GmbH", "vendor_tax_id": OTHER_VAT, "iban": IBAN},
    }
    add_results(tmp_path, [invoice(name, **values) for name, values in shown.items()])
    give(tmp_path, vendors=LIST)
    rows = books(tmp_path)
    listed = {name: id_ for name, id_ in column(rows, "vendor_id").items() if not id_.startswith("auto-")}
    assert listed == {"tax": "1", "iban": "1", "name": "2", "cut short": "3", "no name": "2", "crossed": "2"}
    assert column(rows, "reasons") == {name: ["vendor_mismatch"] for name in ("two fit", "namesake", "crossed")}
    assert f"whose tax number is {OTHER_VAT} and not DE284519637" in rows["namesake"]["notes"]["vendor_mismatch"]
    assert (rows["no name"]["vendor_name"], rows["tax"]["vendor_name"]) == ("Kessler Maschinenbau GmbH", "NB Office")
    sql = "SELECT vendor, spellings FROM vendors WHERE vendor_id = '1' AND is_listed"
    assert query(tmp_path, sql).to_pylist() == [
        {"vendor": "NORDLICHT BUERO", "spellings": ["NB Office", "Polar Paper"]}
    ]


def test_a_new_iban_is_flagged_until_it_is_confirmed(tmp_path):
    changed = invoice("changed", iban=OTHER_IBAN, date=date(2025, 2, 1))
    add_results(tmp_path, [changed, invoice("again", iban=OTHER_IBAN, date=date(2025, 2, 2))])
    add_results(tmp_path, [invoice("first", iban=IBAN), invoice("misread", iban=IBAN[:-1] + "8"), invoice("none")])
    flagged = {"changed": ["new_iban"], "again": ["new_iban"]}
    rows = books(tmp_path)
    assert column(rows, "reasons") == flagged
    assert (
        rows["again"]["notes"]["new_iban"] == f"{OTHER_IBAN} is new for this vendor, whose account is {IBAN} on first."
    )
    assert [each["document"] for each in rows["again"]["related"]] == ["first"]
    decision = confirm(tmp_path, changed)
    assert not column(books(tmp_path), "reasons")
    clerk(tmp_path).undo(subject(changed), decision)
    assert column(books(tmp_path), "reasons") == flagged


def test_an_early_date_does_not_make_an_account_known(tmp_path):
    backdated = invoice("backdated", iban=OTHER_IBAN, date=date(2024, 1, 1), day=30)
    add_results(tmp_path, [invoice("first", iban=IBAN), backdated])
    assert column(books(tmp_path), "reasons") == {"backdated": ["new_iban"]}


def test_a_listed_account_goes_before_the_first_invoices(tmp_path):
    add_results(tmp_path, [invoice("only", vendor_name="Nordlicht Büro GmbH", iban=OTHER_IBAN)])
    give(tmp_path, vendors=LIST)
    assert books(tmp_path)["only"]["notes"]["new_iban"].endswith(f"{IBAN} in the vendor list.")


def test_the_company_is_never_the_vendor_of_rows_that_were_read_before(tmp_path):
    ours = invoice("ours", vendor_name="HELIX WERKE")
    debit = invoice("direct debit", iban=OTHER_IBAN, date=date(2025, 2, 1))
    add_results(tmp_path, [ours, invoice("first", iban=IBAN), debit])
    give(tmp_path, company=["Helix Werke GmbH", OTHER_IBAN])
    rows = books(tmp_path)
    assert column(rows, "reasons") == {"ours": ["company_as_vendor"]}
    assert (rows["ours"]["fields"]["vendor_name"], rows["ours"]["vendor_id"]) == (None, None)


def test_a_dest_remembers_what_is_not_given_again(tmp_path):
    store = open_store(str(tmp_path))
    for company, vendors in ((["Helix"], None), (None, LIST), (["Helix"], LIST), (None, None)):
        give(tmp_path, company, vendors)
    assert (read_parties(store).company, read_parties(store).vendors) == (["Helix"], LIST)
    *_, latest = files = sorted((tmp_path / "parties").iterdir())
    assert len(files) == 2
    latest.write_text("{")
    with pytest.raises(TcpnError, match=f"{latest.name} is damaged"):
        read_parties(store)


@pytest.fixture(scope="module")
def macros():
    with duckdb.connect() as connection:
        yield connection.execute(STEPS["comparing"])


WORDS = ["Müller", "Soehne", "Straße", "&", "and", "The", "Ltd.", "Limited", "Company", "GmbH", "S/B", "(519537-X)"]
WORDS += ["Sp. z o.o.", "O’Neil", "3M", "Co.", "KG", "Łódź", "Queen", "-", "北京", "S.A."]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5, unique=True).map(" ".join))
def test_python_and_sql_compare_names_alike(macros, name):
    sql = """SELECT _folded(own), replace(words[len(own) + 1:], ' ', '')
        FROM (SELECT *, _without_form(words) AS own FROM (SELECT _words(name) AS words FROM (SELECT ? AS name)))"""
    assert macros.execute(sql, [name]).fetchone() == parse_name(name)
