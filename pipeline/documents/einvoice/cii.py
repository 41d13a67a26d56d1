"""Where CII keeps each term. Of two names, the second is that of ZUGFeRD 1."""

from pipeline.documents.einvoice.terms import Charge, Item, Party, Tax, Terms, address, is_true
from pipeline.documents.einvoice.tree import Node

_RATE = ("RateApplicablePercent", "ApplicablePercent")
_FREIGHT = "FC"
_NOT_BILLED = ("GROUP", "INFORMATION")
"""Lines of the extended profile that only sum up or describe others."""


def cii_terms(root: Node) -> Terms:
    head = root.one("ExchangedDocument", "HeaderExchangedDocument")
    trade = root.one("SupplyChainTradeTransaction", "SpecifiedSupplyChainTradeTransaction")
    agreement = trade.one("ApplicableHeaderTradeAgreement", "ApplicableSupplyChainTradeAgreement")
    settlement = trade.one("ApplicableHeaderTradeSettlement", "ApplicableSupplyChainTradeSettlement")
    totals = settlement.one(
        "SpecifiedTradeSettlementHeaderMonetarySummation", "SpecifiedTradeSettlementMonetarySummation"
    )
    currency = settlement.text("InvoiceCurrencyCode")

    def total(name: str) -> str:
        """One that is given twice is given in the currency that the seller accounts in, too."""
        return next((each.own_text for each in totals.all(name) if each.attribute("currencyID") in (currency, "")), "")

    return Terms(
        type_code=head.text("TypeCode"),
        is_credit_note=False,
        seller=_party(agreement.one("SellerTradeParty")),
        buyer=_party(agreement.one("BuyerTradeParty")),
        texts={
            "invoice_number": head.text("ID"),
            "po_number": agreement.one("BuyerOrderReferencedDocument").text("IssuerAssignedID", "ID"),
            "currency": currency,
            "payment_reference": settlement.text("PaymentReference"),
            "payment_terms": " ".join(settlement.texts("SpecifiedTradePaymentTerms/Description")),
        },
        dates={
            "date": _date(head, "IssueDateTime"),
            "due_date": _date(settlement, "SpecifiedTradePaymentTerms/DueDateDateTime"),
            "period_start": _date(settlement, "BillingSpecifiedPeriod/StartDateTime"),
            "period_end": _date(settlement, "BillingSpecifiedPeriod/EndDateTime"),
        },
        amounts={
            "subtotal": total("TaxBasisTotalAmount"),
            "tax": total("TaxTotalAmount"),
            "total": total("GrandTotalAmount"),
            "amount_due": total("DuePayableAmount"),
        },
        line_total=total("LineTotalAmount"),
        prepaid=total("TotalPrepaidAmount"),
        rounding=total("RoundingAmount"),
        accounts=settlement.texts("*/PayeePartyCreditorFinancialAccount/IBANID"),
        debited_accounts=settlement.texts("*/PayerPartyDebtorFinancialAccount/IBANID"),
        charges=_charges(settlement),
        taxes=[
            Tax(tax.text(*_RATE), tax.text("BasisAmount"), tax.text("CalculatedAmount"))
            for tax in settlement.all("ApplicableTradeTax")
        ],
        items=[
            _item(line)
            for line in trade.all("IncludedSupplyChainTradeLineItem")
            if line.text("AssociatedDocumentLineDocument/LineStatusReasonCode") not in _NOT_BILLED
        ],
        details={
            "Buyer's reference": agreement.texts("BuyerReference"),
            "Contract": [agreement.one("ContractReferencedDocument").text("IssuerAssignedID", "ID")],
            "Earlier invoice": settlement.texts("InvoiceReferencedDocument/IssuerAssignedID"),
            "Payee": settlement.texts("PayeeTradeParty/Name"),
            "Tax exemption": settlement.texts("ApplicableTradeTax/ExemptionReason"),
            "Attachment": [each.attribute("filename") for each in agreement.all("*/AttachmentBinaryObject")],
            "Note": head.texts("IncludedNote/Content"),
        },
    )


def _date(parent: Node, path: str) -> str:
    return parent.text(f"{path}/DateTimeString", f"{path}/DateTime", path)


def _party(party: Node) -> Party:
    place = party.one("PostalTradeAddress")
    streets = list(map(place.text, ("LineOne", "LineTwo", "LineThree")))
    return Party(
        name=party.text("Name"),
        address=address(streets, *map(place.text, ("PostcodeCode", "CityName", "CountrySubDivisionName", "CountryID"))),
        tax_id=party.text("SpecifiedTaxRegistration/ID[@schemeID='VA']", "SpecifiedTaxRegistration/ID"),
    )


def _charges(settlement: Node) -> list[Charge]:
    return [
        Charge(
            is_true(each.text("ChargeIndicator/Indicator", "ChargeIndicator")),
            *map(each.text, ("ActualAmount", "Reason", "ReasonCode")),
        )
        for each in settlement.all("SpecifiedTradeAllowanceCharge")
    ] + [
        Charge(True, each.text("AppliedAmount"), each.text("Description"), _FREIGHT)
        for each in settlement.all("SpecifiedLogisticsServiceCharge")
    ]


def _item(line: Node) -> Item:
    product, quantity = line.one("SpecifiedTradeProduct"), line.one("*/BilledQuantity")
    price = line.one("*/NetPriceProductTradePrice", "*/GrossPriceProductTradePrice")
    settlement = line.one("SpecifiedLineTradeSettlement", "SpecifiedSupplyChainTradeSettlement")
    return Item(
        description=product.text("Name", "Description"),
        code=product.text("SellerAssignedID", "GlobalID"),
        quantity=quantity.own_text,
        unit=quantity.attribute("unitCode"),
        price=price.text("ChargeAmount"),
        base_quantity=price.text("BasisQuantity"),
        tax_rate=settlement.one("ApplicableTradeTax").text(*_RATE),
        amount=settlement.text("*/LineTotalAmount"),
    )
