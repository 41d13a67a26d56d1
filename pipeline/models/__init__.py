"""A folder for each architecture, what they share, and the interface through which the rest uses them."""
