"""Generated invoices with their values."""
