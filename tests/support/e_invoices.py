"""One invoice as UBL, as CII and on paper, with payment codes for it."""

import io

import pypdfium2 as pdfium

from tests.support.documents import pdf

IBAN, OTHER_IBAN, QR_IBAN = "DE89370400440532013000", "LT353250012345678901", "CH4431999123000889012"
_UBL = "urn:oasis:names:specification:ubl:schema:xsd:"
_CEFACT = "urn:un:unece:uncefact:data:standard:"
_USUAL = {"number": "INV-00417", "code": "380", "net": "120.00", "tax": "24.00", "total": "144.00", "iban": IBAN}
_USUAL |= {"seller": "Harbour Timber Ltd", "note": "Thank you."}


def ubl(root="Invoice", **changes):
    v = _USUAL | changes
    quantity = "InvoicedQuantity" if root == "Invoice" else "CreditedQuantity"

    def line(name, count, price, amount, base=1):
        return f"""<a:{root}Line><b:ID>1</b:ID><b:{quantity} unitCode="C62">{count}</b:{quantity}>
        <b:LineExtensionAmount currencyID="EUR">{amount}</b:LineExtensionAmount>
        <a:Item><b:Name>{name}</b:Name><a:ClassifiedTaxCategory><b:Percent>20</b:Percent></a:ClassifiedTaxCategory>
        </a:Item><a:Price><b:PriceAmount>{price}</b:PriceAmount><b:BaseQuantity>{base}</b:BaseQuantity></a:Price>
        </a:{root}Line>"""

    return f"""<?xml version="1.0" encoding="UTF-8"?>
    <{root} xmlns="{_UBL}{root}-2" xmlns:a="{_UBL}CommonAggregateComponents-2" xmlns:b="{_UBL}CommonBasicComponents-2">
    <b:ID>{v["number"]}</b:ID><b:IssueDate>2025-03-14</b:IssueDate><b:DueDate>2025-04-13</b:DueDate>
    <b:{root}TypeCode>{v["code"]}</b:{root}TypeCode><b:Note>{v["note"]}</b:Note>
    <b:DocumentCurrencyCode>EUR</b:DocumentCurrencyCode>
    <a:OrderReference><b:ID>NA</b:ID><b:SalesOrderID>77</b:SalesOrderID></a:OrderReference>
    <a:AccountingSupplierParty><a:Party><a:PartyName><b:Name>Harbour</b:Name></a:PartyName>
    <a:PostalAddress><b:StreetName>4 Quay Street</b:StreetName><b:CityName>Köln</b:CityName>
    <b:PostalZone>50667</b:PostalZone><a:Country><b:IdentificationCode>DE</b:IdentificationCode></a:Country>
    </a:PostalAddress>
    <a:PartyTaxScheme><b:CompanyID>12/345</b:CompanyID><a:TaxScheme><b:ID>FC</b:ID></a:TaxScheme></a:PartyTaxScheme>
    <a:PartyTaxScheme><b:CompanyID>DE 811907980</b:CompanyID><a:TaxScheme><b:ID>VAT</b:ID></a:TaxScheme>
    </a:PartyTaxScheme><a:PartyLegalEntity><b:RegistrationName>{v["seller"]}</b:RegistrationName></a:PartyLegalEntity>
    </a:Party></a:AccountingSupplierParty>
    <a:AccountingCustomerParty><a:Party><a:PartyName><b:Name>Helix Werke GmbH</b:Name></a:PartyName></a:Party>
    </a:AccountingCustomerParty>
    <a:PaymentMeans><b:PaymentID>RF18539007547034</b:PaymentID>
    <a:PayeeFinancialAccount><b:ID>{v["iban"]}</b:ID></a:PayeeFinancialAccount></a:PaymentMeans>
    <a:AllowanceCharge><b:ChargeIndicator>false</b:ChargeIndicator><b:Amount>5.00</b:Amount></a:AllowanceCharge>
    <a:AllowanceCharge><b:ChargeIndicator>true</b:ChargeIndicator>
    <b:AllowanceChargeReason>Freight</b:AllowanceChargeReason><b:Amount>5.00</b:Amount></a:AllowanceCharge>
    <a:TaxTotal><b:TaxAmount currencyID="SEK">270.00</b:TaxAmount></a:TaxTotal>
    <a:TaxTotal><b:TaxAmount currencyID="EUR">{v["tax"]}</b:TaxAmount><a:TaxSubtotal>
    <b:TaxableAmount>{v["net"]}</b:TaxableAmount><b:TaxAmount>{v["tax"]}</b:TaxAmount>
    <a:TaxCategory><b:Percent>20</b:Percent></a:TaxCategory></a:TaxSubtotal></a:TaxTotal>
    <a:LegalMonetaryTotal><b:LineExtensionAmount>120.00</b:LineExtensionAmount>
    <b:TaxExclusiveAmount>{v["net"]}</b:TaxExclusiveAmount><b:TaxInclusiveAmount>{v["total"]}</b:TaxInclusiveAmount>
    <b:PayableAmount>{v["total"]}</b:PayableAmount></a:LegalMonetaryTotal>
    {line("Oak planks", 4, "25.00", "100.00")}{line("Brass screws", 2, "1000.00", "20.00", 100)}
    </{root}>""".encode()


def cii(**changes):
    v = _USUAL | changes

    def day(name, digits):
        return f'<{name}><u:DateTimeString format="102">{digits}</u:DateTimeString></{name}>'

    def line(name, count, price, amount, base=1):
        return f"""<IncludedSupplyChainTradeLineItem><SpecifiedTradeProduct><Name>{name}</Name></SpecifiedTradeProduct>
        <SpecifiedLineTradeAgreement><NetPriceProductTradePrice><ChargeAmount>{price}</ChargeAmount>
        <BasisQuantity>{base}</BasisQuantity></NetPriceProductTradePrice></SpecifiedLineTradeAgreement>
        <SpecifiedLineTradeDelivery><BilledQuantity unitCode="C62">{count}</BilledQuantity></SpecifiedLineTradeDelivery>
        <SpecifiedLineTradeSettlement><ApplicableTradeTax><RateApplicablePercent>20</RateApplicablePercent>
        </ApplicableTradeTax><SpecifiedTradeSettlementLineMonetarySummation><LineTotalAmount>{amount}</LineTotalAmount>
        </SpecifiedTradeSettlementLineMonetarySummation></SpecifiedLineTradeSettlement>
        </IncludedSupplyChainTradeLineItem>"""

    def charge(indicator, reason):
        return f"""<SpecifiedTradeAllowanceCharge><ChargeIndicator><u:Indicator>{indicator}</u:Indicator>
        </ChargeIndicator><ActualAmount>5.00</ActualAmount><Reason>{reason}</Reason></SpecifiedTradeAllowanceCharge>"""

    return f"""<?xml version="1.0" encoding="UTF-8"?>
    <r:CrossIndustryInvoice xmlns:r="{_CEFACT}CrossIndustryInvoice:100" xmlns:u="{_CEFACT}UnqualifiedDataType:100"
    xmlns="{_CEFACT}ReusableAggregateBusinessInformationEntity:100">
    <r:ExchangedDocument><ID>{v["number"]}</ID><TypeCode>{v["code"]}</TypeCode>{day("IssueDateTime", "20250314")}
    <IncludedNote><Content>{v["note"]}</Content></IncludedNote></r:ExchangedDocument><r:SupplyChainTradeTransaction>
    {line("Oak planks", 4, "25.00", "100.00")}{line("Brass screws", 2, "1000.00", "20.00", 100)}
    <ApplicableHeaderTradeAgreement><SellerTradeParty><Name>{v["seller"]}</Name><PostalTradeAddress>
    <PostcodeCode>50667</PostcodeCode><LineOne>4 Quay Street</LineOne><CityName>Köln</CityName><CountryID>DE</CountryID>
    </PostalTradeAddress><SpecifiedTaxRegistration><ID schemeID="FC">12/345</ID></SpecifiedTaxRegistration>
    <SpecifiedTaxRegistration><ID schemeID="VA">DE 811907980</ID></SpecifiedTaxRegistration></SellerTradeParty>
    <BuyerTradeParty><Name>Helix Werke GmbH</Name></BuyerTradeParty></ApplicableHeaderTradeAgreement>
    <ApplicableHeaderTradeSettlement><PaymentReference>RF18539007547034</PaymentReference>
    <InvoiceCurrencyCode>EUR</InvoiceCurrencyCode><SpecifiedTradeSettlementPaymentMeans>
    <PayeePartyCreditorFinancialAccount><IBANID>{v["iban"]}</IBANID></PayeePartyCreditorFinancialAccount>
    </SpecifiedTradeSettlementPaymentMeans><ApplicableTradeTax><CalculatedAmount>{v["tax"]}</CalculatedAmount>
    <BasisAmount>{v["net"]}</BasisAmount><RateApplicablePercent>20</RateApplicablePercent></ApplicableTradeTax>
    {charge("false", "")}{charge("true", "Freight")}
    <SpecifiedTradePaymentTerms>{day("DueDateDateTime", "20250413")}</SpecifiedTradePaymentTerms>
    <SpecifiedTradeSettlementHeaderMonetarySummation><LineTotalAmount>120.00</LineTotalAmount>
    <TaxBasisTotalAmount>{v["net"]}</TaxBasisTotalAmount><TaxTotalAmount currencyID="SEK">270.00</TaxTotalAmount>
    <TaxTotalAmount currencyID="EUR">{v["tax"]}</TaxTotalAmount><GrandTotalAmount>{v["total"]}</GrandTotalAmount>
    <DuePayableAmount>{v["total"]}</DuePayableAmount></SpecifiedTradeSettlementHeaderMonetarySummation>
    </ApplicableHeaderTradeSettlement></r:SupplyChainTradeTransaction></r:CrossIndustryInvoice>""".encode()


def rows(*lines):
    """Draws an A4 page. A row's first cell is on the left, and the others fill the columns on the right."""

    def draw(canvas):
        canvas.setFont("Helvetica", 10)
        for number, (first, *others) in enumerate(lines):
            canvas.drawString(50, 790 - 16 * number, first)
            for x, cell in zip((540, 420, 330), reversed(others), strict=False):
                canvas.drawRightString(x, 790 - 16 * number, cell)

    return draw


def heading(number="INV-00417", seller="Harbour Timber Ltd", title="Invoice"):
    lines = (seller, "4 Quay Street", "50667 Köln", "", title, f"{title} number: {number}", "Date: 14 March 2025", "")
    return [(line,) for line in lines]


ITEMS = [
    ("Description", "Quantity", "Unit price", "Amount"),
    ("Oak planks", "4", "25.00", "100.00"),
    ("Brass screws", "2", "10.00", "20.00"),
    ("",),
]


def sums(currency="EUR"):
    return [("", "Subtotal", "120.00"), ("", "VAT 20%", "24.00"), ("", f"Total {currency}", "144.00"), ("",)]


def printed(number="INV-00417", seller="Harbour Timber Ltd", iban=IBAN, currency="EUR", more=()):
    return rows(*heading(number, seller), *ITEMS, *sums(currency), (f"IBAN: {iban}" if iban else "",), *more)


def a4(*pages):
    return pdf(*pages, size=(595, 842))


def attached(data, **files):
    """A PDF with these files in it, each named with `.xml`."""
    document, file = pdfium.PdfDocument(data), io.BytesIO()
    for name, content in files.items():
        document.new_attachment(f"{name}.xml").set_data(content)
    document.save(file)
    return file.getvalue()


def epc_code(iban=IBAN, amount="EUR144.00", message="INV-00417"):
    return f"BCD\n002\n1\nSCT\n\nHarbour Timber Ltd\n{iban}\n{amount}\n\n\n{message}"


def swiss_code(amount="144.00", reference="210000000003139471430009017"):
    payee = "S\r\nHarbour Timber Ltd\r\nQuai\r\n4\r\n8001\r\nZürich\r\nCH"
    blank = "\r\n" * 8
    return f"SPC\r\n0200\r\n1\r\n{QR_IBAN}\r\n{payee}{blank}{amount}\r\nCHF{blank}QRR\r\n{reference}\r\n\r\nEPD"
