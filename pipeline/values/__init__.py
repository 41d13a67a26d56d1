"""Dates, amounts, currencies and identifiers."""
