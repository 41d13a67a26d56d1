"""Locations, and the result, failure and text tables."""
