"""Rules that hold for invoices and receipts."""
