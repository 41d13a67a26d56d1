"""Folders and S3, behind one interface."""
