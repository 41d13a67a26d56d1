"""Vendor lists as accounting systems export them."""

import pytest
from openpyxl import Workbook

from pipeline import TcpnError
from pipeline.storage.vendor_lists import Vendor, read_vendors

IBAN = "DE89370400440532013000"
NORDLICHT = Vendor(id="70001", names=["Nordlicht Büro"], tax_ids=["DE811907980"], ibans=[IBAN])
EXPORTS = {
    "plain": f"vendor_id,name,vat_id,iban\n70001,Nordlicht Büro,DE811907980,{IBAN}\n",
    "with a footer": f"vendor_id,name,vat_id,iban\n70001,Nordlicht Büro\x00,DE811907980,{IBAN}\n1 record\n",
    "sap": f"LIFNR\tNAME1\tORT01\tSTCEG\tIBAN\n70001\tNordlicht Büro\tKiel\tDE811907980\t{IBAN}\n",
    "datev": '"EXTF";700;16;"Debitoren/Kreditoren";5\n'
    "Konto;Name (Adressattyp Unternehmen);EU-Land;EU-UStID;IBAN-Nr. 1\n"
    f'70001;"Nordlicht Büro";"DE";"811907980";"{IBAN}"\n',
    "business central": "No.,Name,Contact Name,VAT Registration No.,IBAN\n"
    "70001,Nordlicht Büro,Ann Lee,DE 811 907 980,DE89 3704 0044 0532 0130 00\n",
    "french": f"Code fournisseur;Raison sociale;N° TVA;IBAN\n70001;Nordlicht Büro;DE811907980;{IBAN.lower()}\n",
    "under a title": "Vendor list\n\nVendor,Vendor Name,Tax ID,Bank Account\n"
    f"70001,Nordlicht Büro,DE811907980,{IBAN}\n",
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "vendors.csv").write_bytes(text.encode(encoding))
    return read_vendors(str(tmp_path / "vendors.csv"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("system", EXPORTS)
def test_each_export_gives_the_same_vendor(tmp_path, system, encoding):
    assert read(tmp_path, EXPORTS[system], encoding) == [NORDLICHT]


def test_a_workbook_with_numbers_for_ids(tmp_path):
    book = Workbook()
    for row in (["Supplier No", "Supplier", "VAT number", "IBAN"], [70001, "Nordlicht Büro", "DE811907980", IBAN]):
        book.active.append(row)
    book.save(tmp_path / "vendors.xlsx")
    assert read_vendors(str(tmp_path / "vendors.xlsx")) == [NORDLICHT]


def test_rows_of_one_id_are_one_vendor_and_a_name_is_the_id_where_there_is_none(tmp_path):
    [one] = read(tmp_path, f"id,name,iban\n007,Acme,{IBAN}\n007,Acme Nord,GB29NWBK60161331926819\n")
    assert (one.id, one.names, len(one.ibans)) == ("007", ["Acme", "Acme Nord"], 2)
    assert [vendor.id for vendor in read(tmp_path, "Vendor\nAcme\nBolt 24 Ltd\n")] == ["Acme", "Bolt 24 Ltd"]


@pytest.mark.parametrize("text", ["", "vendor_id,name\n", "a,b\n1,2\n"])
def test_a_list_without_vendors_is_refused(tmp_path, text):
    with pytest.raises(TcpnError, match=r"vendors\.csv"):
        read(tmp_path, text)
