"""Field types, values, labels, alignment and scoring."""
