"""Trains, pre-trains and slims a StrucTexT."""
