"""Errors, the text and field types, and progress: what every other package builds on."""
