"""Training from documents and values."""
