"""Where UBL keeps each term."""

from pipeline.documents.einvoice.terms import Charge, Item, Party, Tax, Terms, address, is_true
from pipeline.documents.einvoice.tree import Node


def ubl_terms(root: Node) -> Terms:
    currency, totals = root.text("DocumentCurrencyCode"), root.one("LegalMonetaryTotal")
    currency = currency or totals.one("PayableAmount").attribute("currencyID")
    # A second tax total is in the currency that the seller accounts in.
    taxes = [tax for tax in root.all("TaxTotal") if tax.one("TaxAmount").attribute("currencyID") in (currency, "")]
    return Terms(
        type_code=root.text("InvoiceTypeCode", "CreditNoteTypeCode"),
        is_credit_note=root.name == "CreditNote",
        seller=_party(root.one("AccountingSupplierParty/Party")),
        buyer=_party(root.one("AccountingCustomerParty/Party")),
        texts={
            "invoice_number": root.text("ID"),
            "po_number": _order(root.one("OrderReference")),
            "currency": currency,
            "payment_reference": root.text("PaymentMeans/PaymentID"),
            "payment_terms": " ".join(root.texts("PaymentTerms/Note")),
        },
        dates={
            "date": root.text("IssueDate"),
            "due_date": root.text("DueDate", "PaymentMeans/PaymentDueDate", "PaymentTerms/PaymentDueDate"),
            "period_start": root.text("InvoicePeriod/StartDate"),
            "period_end": root.text("InvoicePeriod/EndDate"),
        },
        amounts={
            "subtotal": totals.text("TaxExclusiveAmount"),
            "tax": taxes[0].text("TaxAmount") if taxes else "",
            "total": totals.text("TaxInclusiveAmount"),
            "amount_due": totals.text("PayableAmount"),
        },
        line_total=totals.text("LineExtensionAmount"),
        prepaid=totals.text("PrepaidAmount"),
        rounding=totals.text("PayableRoundingAmount"),
        accounts=root.texts("PaymentMeans/PayeeFinancialAccount/ID"),
        debited_accounts=root.texts("PaymentMeans/PaymentMandate/PayerFinancialAccount/ID"),
        charges=list(map(_charge, root.all("AllowanceCharge"))),
        taxes=[
            Tax(tax.text("TaxCategory/Percent", "Percent"), tax.text("TaxableAmount"), tax.text("TaxAmount"))
            for total in taxes
            for tax in total.all("TaxSubtotal")
        ],
        items=list(map(_item, root.all("InvoiceLine", "CreditNoteLine"))),
        details={
            "Buyer's reference": root.texts("BuyerReference"),
            "Contract": root.texts("ContractDocumentReference/ID"),
            "Earlier invoice": root.texts("BillingReference/InvoiceDocumentReference/ID"),
            "Payee": root.texts("PayeeParty/PartyName/Name"),
            "Tax exemption": root.texts("TaxTotal/TaxSubtotal/TaxCategory/TaxExemptionReason"),
            "Attachment": [each.attribute("filename") for each in root.all("*/*/EmbeddedDocumentBinaryObject")],
            "Note": root.texts("Note"),
        },
    )


def _party(party: Node) -> Party:
    place = party.one("PostalAddress")
    streets = [f"{place.text('StreetName')} {place.text('BuildingNumber')}".strip(), place.text("AdditionalStreetName")]
    parts = map(place.text, ("PostalZone", "CityName", "CountrySubentity", "Country/IdentificationCode"))
    schemes = sorted(party.all("PartyTaxScheme"), key=lambda scheme: scheme.text("TaxScheme/ID").upper() != "VAT")
    return Party(
        name=party.text("PartyLegalEntity/RegistrationName", "PartyName/Name"),
        address=address(streets + place.texts("AddressLine/Line"), *parts),
        tax_id=next(filter(None, (scheme.text("CompanyID") for scheme in schemes)), ""),
    )


def _order(reference: Node) -> str:
    """UBL cannot name the seller's order without the buyer's, so senders fill that with a word such as NA."""
    number = reference.text("ID")
    is_filler = reference.text("SalesOrderID") and not any(map(str.isdigit, number))
    return "" if is_filler or number.upper() in ("NA", "N/A") else number


def _charge(charge: Node) -> Charge:
    amount, reason, code = map(charge.text, ("Amount", "AllowanceChargeReason", "AllowanceChargeReasonCode"))
    return Charge(is_true(charge.text("ChargeIndicator")), amount, reason, code)


def _item(line: Node) -> Item:
    quantity = line.one("InvoicedQuantity", "CreditedQuantity")
    return Item(
        description=line.text("Item/Name", "Item/Description"),
        code=line.text("Item/SellersItemIdentification/ID", "Item/StandardItemIdentification/ID"),
        quantity=quantity.own_text,
        unit=quantity.attribute("unitCode"),
        price=line.text("Price/PriceAmount"),
        base_quantity=line.text("Price/BaseQuantity"),
        tax_rate=line.text("Item/ClassifiedTaxCategory/Percent"),
        amount=line.text("LineExtensionAmount"),
    )
