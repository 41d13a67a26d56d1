"""Back ends that run a model's graphs."""
