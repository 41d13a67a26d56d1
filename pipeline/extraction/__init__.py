"""One document from bytes to values."""
