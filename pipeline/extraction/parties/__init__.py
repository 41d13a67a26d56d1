"""Who wrote a document and for whom, and what on its pages tells its vendor's habits."""
