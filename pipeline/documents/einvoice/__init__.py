"""E-invoices in UBL and CII, which are the two syntaxes of XRechnung, Peppol, Factur-X and ZUGFeRD."""

from pipeline.documents.einvoice.detection import is_e_invoice
from pipeline.documents.einvoice.reading import read_e_invoice

__all__ = ["is_e_invoice", "read_e_invoice"]
