"""Label files, their alignment with pages, and scoring."""
