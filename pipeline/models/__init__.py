"""The models, one folder each, and the manifest they share."""
