"""Pages to lines of text with boxes."""
