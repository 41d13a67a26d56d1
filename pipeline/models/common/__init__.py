"""What both architectures share: the lattice, spans, features and examples."""
