"""Bytes to pages: images, PDFs and their limits."""
