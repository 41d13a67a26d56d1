"""Values that need no reading: those of an e-invoice's XML and of a payment code."""
